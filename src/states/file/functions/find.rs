//! `file.find`: the paths below a directory that pass some tests.

use camino::{Utf8Path, Utf8PathBuf};

use super::inspect::matching_paths;
use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::states::file::access::{group_name, user_name};
use crate::system::Reader;
use crate::system::files::{Algorithm, Entry, Kind, Location};
use crate::value::Value;

const SIZE_UNITS: &[(char, f64)] =
    &[('b', 1.0), ('k', 1024.0), ('m', 1_048_576.0), ('g', 1_073_741_824.0), ('t', 1_099_511_627_776.0)];
const TIME_UNITS: &[(char, f64)] =
    &[('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0), ('w', 604_800.0)];

functions! {
    /// Lists what is at and below a path and passes every test, sorted. Links are tested as their targets, but not entered.
    "file.find" Find {
        /// Where to start; it may have wildcards.
        path: String,
        /// What to give for each: `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group` or `md5`, with commas between.
        print: String = "path",
        /// A wildcard for the name.
        name: Option<String>,
        /// The same, in any letter case.
        iname: Option<String>,
        /// A regular expression for the start of the name.
        regex: Option<String>,
        /// The same, in any letter case.
        iregex: Option<String>,
        /// Any of `f`, `d`, `l`, `p`, `s`, `b` and `c`.
        r#type: Option<String>,
        /// Users, with commas between.
        owner: Option<String>,
        /// Groups, with commas between.
        group: Option<String>,
        /// Such as `10k`, `+10k` (at least) or `-10k` (at most).
        size: Option<String>,
        /// Such as `1w3d` (at least so old) or `-2h` (at most).
        mtime: Option<String>,
        /// A regular expression that some line must match.
        grep: Option<String>,
        /// How many levels to pass over; the start is level 0.
        mindepth: u32 = 0_u32,
        /// How many levels to go down.
        maxdepth: Option<u32>,
    } lacks(delete, exec) => find(given, host);
}

fn find(given: Find, host: &Reader) -> Result<impl Reply> {
    given.search(host)
}

/// Says whether a path passes.
type Test<'a> = Box<dyn Fn(&Utf8Path, &Entry) -> Result<bool> + 'a>;

impl Find {
    fn search(&self, host: &Reader) -> Result<Vec<Value>> {
        let tests = self.tests(host)?;
        let mut found = Vec::new();
        'paths: for path in self.candidates(host)? {
            let followed = host.followed(&path).ok().flatten();
            let Some(entry) = followed.map_or_else(|| host.entry(&path), |entry| Ok(Some(entry)))? else {
                continue;
            };
            for test in &tests {
                if !test(&path, &entry)? {
                    continue 'paths;
                }
            }
            let fields = words(&self.print).map(|field| describe(field, &path, &entry, host));
            found.push(fields.collect::<Result<Vec<_>>>()?);
        }
        let rank = |field: &Value| (field.as_int(), field.to_string());
        found.sort_by_cached_key(|fields| fields.iter().map(rank).collect::<Vec<_>>());
        Ok(found
            .into_iter()
            .map(|row| if let [only] = &row[..] { only.clone() } else { row.into() })
            .collect())
    }

    fn candidates(&self, host: &Reader) -> Result<Vec<Utf8PathBuf>> {
        let depths = self.mindepth as usize..=self.maxdepth.map_or(usize::MAX, |depth| depth as usize);
        let depth = |at: &Location| at.below().components().count();
        let mut paths = Vec::new();
        for top in matching_paths(host, &self.path)? {
            if host.is_directory(&top) {
                let below = host.walk(host.real_path(&top)?, |at| depth(at) < *depths.end())?;
                let wanted = below.iter().filter(|(at, _)| depths.contains(&depth(at)));
                paths.extend(wanted.filter_map(|(at, _)| Some(top.join(at.below().to_str()?))));
            }
            paths.extend(depths.contains(&0).then_some(top));
        }
        Ok(paths)
    }

    fn tests<'a>(&'a self, host: &'a Reader) -> Result<Vec<Test<'a>>> {
        let mut tests: Vec<Test> = Vec::new();
        // Salt's wildcards are regular expressions in which `?` may also stand for nothing.
        let wildcard = |name: &String| name.replace('.', r"\.").replace('?', ".?").replace('*', ".*") + "$";
        for (pattern, flags) in [
            (self.name.as_ref().map(wildcard), Flags::NONE),
            (self.iname.as_ref().map(wildcard), Flags::IGNORECASE),
            (self.regex.clone(), Flags::NONE),
            (self.iregex.clone(), Flags::IGNORECASE),
        ] {
            let Some(regex) = pattern.map(|pattern| Regex::new(&pattern, flags)).transpose()? else {
                continue;
            };
            tests.push(Box::new(move |path, _| {
                Ok(regex.match_start(path.file_name().unwrap_or(""))?.is_some())
            }));
        }
        if let Some(letters) = &self.r#type {
            if letters.contains(|letter| !"fdlpsbc, ".contains(letter)) {
                return Err(error!("'{letters}' is not a type").hint("use f, d, l, p, s, b or c"));
            }
            tests.push(Box::new(move |_, entry| Ok(letters.contains(letter(&entry.kind)))));
        }
        let is_among = |list: &str, id: u32, name: Value| {
            words(list).any(|word| word == id.to_string() || Some(word) == name.as_str())
        };
        if let Some(users) = &self.owner {
            tests.push(Box::new(move |_, entry| Ok(is_among(users, entry.uid, user_name(host, entry.uid)?))));
        }
        if let Some(groups) = &self.group {
            tests.push(Box::new(move |_, entry| {
                Ok(is_among(groups, entry.gid, group_name(host, entry.gid)?))
            }));
        }
        if let Some(size) = &self.size {
            let (bytes, unit) = quantity(size, SIZE_UNITS, 1.0)?;
            let range = match size.chars().next() {
                Some('-') => 0.0..=bytes,
                Some('+') => bytes..=f64::INFINITY,
                _ => bytes..=bytes + unit - 1.0,
            };
            tests.push(Box::new(move |_, entry| Ok(range.contains(&(entry.size as f64)))));
        }
        if let Some(age) = &self.mtime {
            let then = chrono::Utc::now().timestamp() as f64 - quantity(age, TIME_UNITS, 86400.0)?.0;
            tests.push(Box::new(move |_, entry| Ok((entry.modified as f64 > then) == age.starts_with('-'))));
        }
        if let Some(pattern) = &self.grep {
            let regex = Regex::new(pattern, Flags::NONE)?;
            tests.push(Box::new(move |path, entry| {
                let bytes = if entry.is_file() { host.read(path)?.unwrap_or_default() } else { Vec::new() };
                let text = String::from_utf8_lossy(&bytes);
                text.lines().try_fold(false, |found, line| Ok(found || regex.is_found(line)?))
            }));
        }
        Ok(tests)
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

/// The sum of terms such as `1w 3d`, without its sign, and the last unit.
fn quantity(text: &str, units: &[(char, f64)], default: f64) -> Result<(f64, f64)> {
    let (mut sum, mut scale) = (0.0, default);
    for term in text.to_lowercase().trim_start_matches(['+', '-']).split_inclusive(char::is_alphabetic) {
        let unit = units.iter().find_map(|(letter, scale)| Some((term.strip_suffix(*letter)?, *scale)));
        let (digits, unit) = unit.unwrap_or((term, default));
        let number: f64 = digits.trim().parse().map_err(|_| {
            let letters: Vec<_> = units.iter().map(|(letter, _)| letter.to_string()).collect();
            error!("'{text}' is not a quantity")
                .hint(format!("write a number and one of {}", letters.join(", ")))
        })?;
        (sum, scale) = (sum + number * unit, unit);
    }
    Ok((sum, scale))
}

fn letter(kind: &Kind) -> &'static str {
    match kind {
        Kind::File => "f",
        Kind::Directory => "d",
        Kind::Link(_) => "l",
        Kind::Pipe => "p",
        Kind::Socket => "s",
        Kind::BlockDevice => "b",
        Kind::CharacterDevice => "c",
    }
}

fn describe(field: &str, path: &Utf8Path, entry: &Entry, host: &Reader) -> Result<Value> {
    Ok(match field {
        "path" => path.as_str().into(),
        "name" => path.file_name().unwrap_or_default().into(),
        "size" => entry.size.into(),
        "type" => letter(&entry.kind).into(),
        "mode" => (entry.mode.0 & 0o777).into(),
        "mtime" => entry.modified.into(),
        "user" => user_name(host, entry.uid)?,
        "group" => group_name(host, entry.gid)?,
        "md5" if entry.is_file() => host.digest(path, Algorithm::from_value(field.into())?)?.into(),
        "md5" => "".into(),
        _ => {
            return Err(
                error!("file.find cannot print '{field}'").hint("`sys.doc file.find` lists what it can")
            );
        }
    })
}
