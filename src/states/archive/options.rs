//! The options of tar and unzip that trees pass, read by brine, which runs neither program.

use super::formats::{Manner, Selection, Transform};
use crate::error::{Error, Result, error};

/// These ask for what brine does anyway, or name a compression, which the content tells.
const IDLE_TAR_LETTERS: &str = "xvfzjJapsSUBh";
const IDLE_TAR_OPTIONS: &str = "extract get verbose gzip gunzip ungzip bzip2 xz zstd auto-compress overwrite \
    no-overwrite-dir same-owner same-permissions preserve-permissions wildcards wildcards-match-slash unlink-first \
    warning keep-directory-symlink delay-directory-restore no-xattrs no-acls no-selinux sparse totals checkpoint \
    show-transformed-names preserve-order same-order read-full-records force-local recursion dereference";
/// These take a value, and concern only packing, or name a compression.
const IDLE_TAR_SETTINGS: &str = "owner group mode mtime format blocking-factor use-compress-program";
const TAR_OPTIONS: &str = "strip-components exclude exclude-vcs transform xform no-same-owner no-same-permissions \
    numeric-owner skip-old-files keep-old-files keep-newer-files touch anchored no-anchored ignore-case no-ignore-case";
const IDLE_UNZIP_LETTERS: &str = "oq";

#[derive(Default)]
pub(super) struct Options {
    pub selection: Selection,
    pub manner: Manner<'static>,
}

const VERSION_CONTROL: &str =
    ".git .gitignore .gitattributes .gitmodules .hg .hgignore .hgtags .svn .bzr CVS .cvsignore";

/// tar takes any start of an option that is that of no other.
fn in_full(start: &str) -> Option<&'static str> {
    let all =
        || [TAR_OPTIONS, IDLE_TAR_OPTIONS, IDLE_TAR_SETTINGS].into_iter().flat_map(str::split_whitespace);
    let mut begun = all().filter(|name| name.starts_with(start));
    all().find(|name| *name == start).or_else(|| begun.next().filter(|_| begun.next().is_none()))
}

fn unknown(option: &str) -> Error {
    error!("brine does not support '{option}' in `options`").hint("remove it, or unpack with cmd.run")
}

impl Options {
    pub fn parse(text: &str, is_zip: bool) -> Result<Self> {
        let words =
            shlex::split(text).ok_or_else(|| error!("`options` has an open quote").hint("close it"))?;
        let mut options = Self::default();
        if is_zip { options.read_unzip(&words) } else { options.read_tar(&words) }.map(|()| options)
    }

    fn read_tar(&mut self, words: &[String]) -> Result<()> {
        let mut rest = words.iter().map(String::as_str).enumerate();
        while let Some((position, word)) = rest.next() {
            if let Some(long) = word.strip_prefix("--") {
                let (name, attached) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let mut value = || {
                    let value = attached.or_else(|| rest.next().map(|(_, next)| next));
                    value.ok_or_else(|| error!("--{name} in `options` lacks its value").hint("add it"))
                };
                match in_full(name).ok_or_else(|| unknown(word))? {
                    "strip-components" => {
                        let not_a_number =
                            |_| error!("--{name} in `options` takes a number").hint("give one");
                        self.selection.strip = value()?.parse().map_err(not_a_number)?;
                    }
                    "exclude" => self.selection.exclude.push(value()?.to_owned()),
                    "no-same-owner" => self.manner.keep_owners = false,
                    "no-same-permissions" => self.manner.mode_mask = Some(0o755),
                    "numeric-owner" => self.manner.numeric_owners = true,
                    "skip-old-files" | "keep-old-files" => self.manner.keep_existing = true,
                    "keep-newer-files" => self.manner.keep_newer = true,
                    "exclude-vcs" => {
                        self.selection.exclude.extend(VERSION_CONTROL.split(' ').map(String::from))
                    }
                    "transform" | "xform" => {
                        self.selection.transforms.extend(Transform::parse_all(value()?)?)
                    }
                    name @ ("anchored" | "no-anchored") => self.selection.is_unanchored = name != "anchored",
                    name @ ("ignore-case" | "no-ignore-case") => {
                        self.selection.ignores_case = name == "ignore-case"
                    }
                    "touch" => self.manner.keep_times = false,
                    name if IDLE_TAR_SETTINGS.split(' ').any(|idle| idle == name) => drop(value()?),
                    _ => {}
                }
            } else if position == 0 || word.starts_with('-') {
                for letter in word.trim_start_matches('-').chars() {
                    match letter {
                        'o' => self.manner.keep_owners = false,
                        'm' => self.manner.keep_times = false,
                        'k' => self.manner.keep_existing = true,
                        'I' => drop(rest.next()),
                        _ if IDLE_TAR_LETTERS.contains(letter) => {}
                        _ => return Err(unknown(word)),
                    }
                }
            } else {
                self.selection.only.push(word.to_owned());
            }
        }
        Ok(())
    }

    fn read_unzip(&mut self, words: &[String]) -> Result<()> {
        let mut is_excluding = false;
        for word in words {
            let Some(letters) = word.strip_prefix('-') else {
                if is_excluding { &mut self.selection.exclude } else { &mut self.selection.only }
                    .push(word.clone());
                continue;
            };
            for letter in letters.chars() {
                match letter {
                    'j' => self.selection.flatten = true,
                    'n' => self.manner.keep_existing = true,
                    'x' => is_excluding = true,
                    _ if IDLE_UNZIP_LETTERS.contains(letter) => {}
                    _ => return Err(unknown(word)),
                }
            }
        }
        Ok(())
    }
}
