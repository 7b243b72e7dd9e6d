//! The options of tar and unzip that trees pass, read by brine, which runs neither program.

use super::formats::{Manner, Selection};
use crate::error::{Error, Result, error};

/// These ask for what brine does anyway, or name a compression, which the content tells.
const IDLE_TAR_LETTERS: &str = "xvfzjJap";
const IDLE_TAR_OPTIONS: &str = "extract verbose gzip gunzip ungzip bzip2 xz zstd auto-compress overwrite \
    no-overwrite-dir same-owner same-permissions preserve-permissions wildcards unlink-first warning";
const IDLE_UNZIP_LETTERS: &str = "oq";

#[derive(Default)]
pub(super) struct Options {
    pub selection: Selection,
    pub manner: Manner<'static>,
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
                match name {
                    "strip-components" | "strip-component" | "strip" => {
                        let not_a_number =
                            |_| error!("--{name} in `options` takes a number").hint("give one");
                        self.selection.strip = value()?.parse().map_err(not_a_number)?;
                    }
                    "exclude" => self.selection.exclude.push(value()?.to_owned()),
                    "no-same-owner" => self.manner.keep_owners = false,
                    "no-same-permissions" => self.manner.mode_mask = Some(0o755),
                    "numeric-owner" => self.manner.numeric_owners = true,
                    "skip-old-files" => self.manner.keep_existing = true,
                    "touch" => self.manner.keep_times = false,
                    _ if IDLE_TAR_OPTIONS.split_whitespace().any(|idle| idle == name) => {}
                    _ => return Err(unknown(word)),
                }
            } else if position == 0 || word.starts_with('-') {
                for letter in word.trim_start_matches('-').chars() {
                    match letter {
                        'o' => self.manner.keep_owners = false,
                        'm' => self.manner.keep_times = false,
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
