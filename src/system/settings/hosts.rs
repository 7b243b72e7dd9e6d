//! The hosts file. Lines that an edit does not concern stay as they are.

use std::net::IpAddr;

use camino::Utf8PathBuf;

use super::{ConfigFile, check_line, check_word};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::machine::is_windows;

/// Windows ignores the names of a line after the ninth.
const MOST_NAMES: usize = if is_windows() { 9 } else { usize::MAX };

pub(crate) struct Hosts {
    pub file: ConfigFile,
}

/// A line with an address.
pub(crate) struct Listing {
    pub address: String,
    pub names: Vec<String>,
    pub comment: String,
}

impl Listing {
    pub fn parse(line: &str) -> Option<Self> {
        let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut words = entry.split_whitespace().map(String::from);
        Some(Self { address: words.next()?, names: words.collect(), comment: comment.trim().into() })
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn lines(&self) -> Vec<String> {
        let comment = if self.comment.is_empty() { String::new() } else { format!("\t\t# {}", self.comment) };
        let line = |names: &[String]| format!("{}\t\t{}{comment}", self.address, names.join(" "));
        self.names.chunks(MOST_NAMES).map(line).collect()
    }
}

/// `::1` and `0:0:0:0:0:0:0:1` are one address.
pub(crate) fn same_address(one: &str, other: &str) -> bool {
    one == other || (other.contains(':') && one.parse::<IpAddr>().is_ok_and(|one| other.parse() == Ok(one)))
}

fn check_address(address: &str) -> Result<()> {
    check_word(address, "an IP address")?;
    let without_zone = address.split('%').next().unwrap_or(address);
    let refusal =
        |_| error!("'{address}' is not an IP address").hint("give one such as 10.0.0.5, with no mask");
    without_zone.parse::<IpAddr>().map(drop).map_err(refusal)
}

impl Hosts {
    pub fn load(host: &Reader, path: Option<String>) -> Result<Self> {
        let usual = match host.variable("SystemRoot").filter(|_| is_windows()) {
            Some(folder) => Utf8PathBuf::from(folder).join(r"System32\drivers\etc\hosts"),
            None if is_windows() => r"C:\Windows\System32\drivers\etc\hosts".into(),
            None => "/etc/hosts".into(),
        };
        Ok(Self { file: ConfigFile::load(host, path.map_or(usual, Into::into))? })
    }

    /// Looks at the first word alone of other lines, since a tree may have a state for each of thousands.
    fn listing_at(line: &str, address: &str) -> Option<Listing> {
        let first = line.trim_start().split(|letter: char| letter.is_whitespace() || letter == '#').next()?;
        same_address(first, address).then(|| Listing::parse(line))?
    }

    fn at(&self, address: &str) -> impl Iterator<Item = Listing> {
        self.file.lines.iter().filter_map(move |line| Self::listing_at(line, address))
    }

    pub fn names_of(&self, address: &str) -> Vec<String> {
        self.at(address).flat_map(|listing| listing.names).collect()
    }

    pub fn addresses_of(&self, name: &str) -> Vec<String> {
        let mentions = |line: &&String| {
            line.split(['#', ' ', '\t', '\r']).any(|word| word.trim().eq_ignore_ascii_case(name))
        };
        let listings = self.file.lines.iter().filter(mentions).filter_map(|line| Listing::parse(line));
        listings.filter(|listing| listing.has(name)).map(|listing| listing.address).collect()
    }

    pub fn has(&self, address: &str, name: &str) -> bool {
        self.at(address).any(|listing| listing.has(name))
    }

    /// Offers each line of an address to `edit`, and rewrites those of which it says true. Returns whether any was.
    fn edit(&mut self, address: &str, edit: &mut dyn FnMut(&mut Listing) -> bool) -> bool {
        let mut edited = false;
        for line in std::mem::take(&mut self.file.lines) {
            let listing = Self::listing_at(&line, address);
            let new = listing.and_then(|mut listing| edit(&mut listing).then(|| listing.lines()));
            edited |= new.is_some();
            self.file.lines.extend(new.unwrap_or_else(|| vec![line]));
        }
        edited
    }

    /// Returns whether it was missing.
    pub fn add(&mut self, address: &str, name: &str) -> Result<bool> {
        if self.has(address, name) {
            return Ok(false);
        }
        check_address(address)?;
        check_word(name, "the name of a host")?;
        let mut unplaced = Some(name.to_owned());
        self.edit(address, &mut |listing| {
            let name = unplaced.take_if(|_| listing.names.len() < MOST_NAMES);
            name.map(|name| listing.names.push(name)).is_some()
        });
        self.file.lines.extend(unplaced.map(|name| format!("{address}\t\t{name}")));
        Ok(true)
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, address: &str, name: &str) -> bool {
        self.edit(address, &mut |listing| {
            let had = listing.has(name);
            listing.names.retain(|own| !own.eq_ignore_ascii_case(name));
            had
        })
    }

    /// Gives an address exactly these names; with none, it goes.
    pub fn set(&mut self, address: &str, names: &[String]) -> Result<()> {
        check_address(address)?;
        names.iter().try_for_each(|name| check_word(name, "the name of a host"))?;
        let mut unplaced = names.to_vec();
        self.edit(address, &mut |listing| {
            listing.names = std::mem::take(&mut unplaced);
            true
        });
        let rest = Listing { address: address.into(), names: unplaced, comment: String::new() };
        self.file.lines.extend(rest.lines());
        Ok(())
    }

    /// Comments the lines of an address, or only those with `name`. Returns whether any differed.
    pub fn set_comment(&mut self, address: &str, name: Option<&str>, comment: &str) -> Result<bool> {
        check_line(comment, "`comment`")?;
        Ok(self.edit(address, &mut |listing| {
            name.is_none_or(|name| listing.has(name))
                && std::mem::replace(&mut listing.comment, comment.trim().into()) != comment.trim()
        }))
    }
}
