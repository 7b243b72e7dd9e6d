//! fstab(5). Lines that an edit does not concern stay as they are.

use camino::Utf8Path;

use super::devices::split_tag;
use super::options::Options;
use super::{escape, unescape};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::settings::{ConfigFile, check_line};

/// What Salt calls the fields.
const FIELDS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];

#[derive(Clone)]
pub(crate) struct Line {
    pub device: String,
    pub point: String,
    pub kind: String,
    pub options: Options,
    pub dump: u32,
    pub pass: u32,
}

pub(crate) struct Fstab {
    pub file: ConfigFile,
}

pub(crate) enum Outcome {
    Present,
    New,
    /// With the line that was there.
    Changed(Line),
}

pub(crate) fn same_device(one: &str, other: &str) -> bool {
    Utf8Path::new(one) == other || split_tag(one).is_some_and(|tag| split_tag(other) == Some(tag))
}

impl Line {
    /// With no options, and no checks at boot.
    pub fn new(device: &str, point: &str, kind: &str) -> Self {
        let point = unescape(point);
        let point = if point.len() > 1 { point.trim_end_matches('/') } else { &point };
        Self {
            device: unescape(device),
            point: point.into(),
            kind: kind.into(),
            options: "defaults".into(),
            dump: 0,
            pass: 0,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
        let line = Self::new(words.next()?, words.next()?, words.next()?);
        let options = words.next().unwrap_or("defaults").into();
        let mut number = || words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
        Some(Self { options, dump: number(), pass: number(), ..line })
    }

    pub fn validate(&self) -> Result<()> {
        for (what, text) in
            [("the device", &self.device), ("the mount point", &self.point), ("the type", &self.kind)]
        {
            check_line(text, what)?;
            if text.is_empty() || text.starts_with(['-', '#']) {
                return Err(error!("{what} cannot be '{text}'").hint("give it as in fstab(5)"));
            }
        }
        if !self.is_swap() && !self.point.starts_with('/') {
            return Err(error!("the mount point '{}' is not absolute", self.point).hint("start it with `/`"));
        }
        Ok(())
    }

    fn is_swap(&self) -> bool {
        self.kind == "swap"
    }

    pub fn is_at(&self, point: &str) -> bool {
        Utf8Path::new(&self.point) == point
    }

    fn agrees(&self, other: &Self, field: &str) -> bool {
        match field {
            "device" => same_device(&self.device, &other.device),
            "name" => self.is_at(&other.point),
            "fstype" => self.kind == other.kind,
            "opts" => self.options.is(&other.options),
            "dump" => self.dump == other.dump,
            _ => self.pass == other.pass,
        }
    }

    /// Whether it has a block device to itself, so that another mount point means a move.
    fn owns_device(&self) -> bool {
        let is_block = self.device.starts_with("/dev/") || split_tag(&self.device).is_some();
        is_block && self.kind != "btrfs" && !self.options.binds()
    }

    fn text(&self) -> String {
        let [device, point, kind, options] =
            [&self.device, &self.point, &self.kind, &self.options.text()].map(|field| escape(field));
        format!("{device}\t\t{point}\t{kind}\t{options}\t{} {}", self.dump, self.pass)
    }

    /// For messages.
    pub fn shown(&self) -> String {
        let text = Self { options: self.options.without_secrets(), ..self.clone() }.text();
        Vec::from_iter(text.split_whitespace()).join(" ")
    }
}

impl Fstab {
    pub fn load(host: &Reader, path: &Utf8Path) -> Result<Self> {
        Ok(Self { file: ConfigFile::load(host, path)? })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.file.lines.iter().filter_map(|text| Line::parse(text))
    }

    /// Puts `new` in place of the lines that agree with it in the fields `match_on`, unless `keep`.
    pub fn set(&mut self, new: &Line, match_on: &[String], keep: bool) -> Result<Outcome> {
        new.validate()?;
        let fields = match Vec::from_iter(match_on.iter().map(String::as_str)) {
            given if !given.is_empty() && given != ["auto"] => given,
            _ if new.is_swap() => vec!["device"],
            _ if new.owns_device() && !self.lines().any(|old| old.is_at(&new.point)) => vec!["device"],
            _ => vec!["name"],
        };
        if let Some(field) = fields.iter().find(|field| !FIELDS.contains(field)) {
            return Err(error!("`match_on` cannot have '{field}'").hint(format!("use {}", FIELDS.join(", "))));
        }
        let matches = |old: &Line| fields.iter().all(|field| old.agrees(new, field));
        let differs = |old: &Line| !keep && !FIELDS.iter().all(|field| old.agrees(new, field));
        let outcome = match self.lines().filter(matches).find(differs) {
            Some(old) => Outcome::Changed(old),
            None if self.lines().any(|old| matches(&old)) => return Ok(Outcome::Present),
            None => Outcome::New,
        };
        self.file.set_line(&|text| Line::parse(text).is_some_and(|old| matches(&old)), new.text());
        Ok(outcome)
    }

    /// Removes the lines of a mount point, or only that of one device, and returns the first.
    pub fn remove(&mut self, point: &str, device: Option<&str>) -> Option<Line> {
        let point = unescape(point);
        let matches =
            |old: &Line| old.is_at(&point) && device.is_none_or(|it| same_device(&old.device, &unescape(it)));
        let first = self.lines().find(matches);
        self.file.lines.retain(|text| !Line::parse(text).is_some_and(|old| matches(&old)));
        first
    }
}
