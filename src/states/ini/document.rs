//! An INI file, whose comments, order and other lines outlast an edit.

use crate::error::{Result, error};
use crate::system::settings::{ConfigFile, check_line};
use crate::value::{Map, Value, map};

pub(crate) struct Ini {
    /// The first holds what comes before any heading, and has an empty name.
    sections: Vec<Section>,
    separator: String,
    pub no_spaces: bool,
}

#[derive(Default)]
struct Section {
    name: String,
    heading: Option<String>,
    items: Vec<Item>,
}

/// A line, or an option with the lines that continue it.
struct Item {
    text: String,
    /// `None` for a comment or a blank line.
    key: Option<String>,
    /// `None` also for a word that stands alone, as `skip-networking` does.
    value: Option<String>,
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_remark(text: &str) -> bool {
    text.is_empty() || text.starts_with(['#', ';'])
}

fn heading_name(line: &str) -> Option<&str> {
    let inside = line.trim().strip_prefix('[')?;
    let mut ends = inside.match_indices(']').map(|(end, _)| end);
    ends.find(|end| *end > 0 && is_remark(inside[end + 1..].trim_start())).map(|end| &inside[..end])
}

/// Indentation and the spaces at the ends of a value's lines mean nothing.
fn same_value(one: &str, other: &str) -> bool {
    one.trim().lines().map(str::trim).eq(other.trim().lines().map(str::trim))
}

impl Item {
    fn parse(line: &str, separator: &str) -> Self {
        let text = line.trim();
        let pair = match separator {
            "" => text.split_once(char::is_whitespace),
            _ => text.split_once(separator),
        };
        let (key, value) = match pair {
            _ if is_remark(text) => (None, None),
            Some((key, value)) => (Some(key.trim().into()), Some(value.trim().into())),
            None => (Some(text.into()), None),
        };
        Self { text: line.into(), key, value }
    }

    fn is(&self, key: &str) -> bool {
        self.key.as_deref() == Some(key)
    }
}

impl Section {
    fn options(&self) -> impl Iterator<Item = (&String, &String)> {
        self.items.iter().filter_map(|item| item.key.as_ref().zip(item.value.as_ref()))
    }
}

impl Ini {
    pub fn parse(lines: &[String], separator: &str) -> Result<Self> {
        check_line(separator, "`separator`")?;
        let (mut sections, mut current, separator) = (Vec::new(), Section::default(), separator.trim());
        for line in lines {
            if let Some(name) = heading_name(line) {
                let next = Section { name: name.into(), heading: Some(line.clone()), items: Vec::new() };
                sections.push(std::mem::replace(&mut current, next));
            } else if let Some(Item { text, value: Some(value), .. }) = current.items.last_mut()
                && indentation(line).len() > indentation(text).len()
                && !is_remark(line.trim())
            {
                for continued in [text, value] {
                    continued.extend(["\n", line]);
                }
            } else {
                current.items.push(Item::parse(line, separator));
            }
        }
        sections.push(current);
        Ok(Self { sections, separator: separator.into(), no_spaces: false })
    }

    pub fn write(&self, file: &mut ConfigFile) {
        file.lines = self.lines();
    }

    /// As in Salt, a blank line comes before each heading and none at the end.
    pub fn lines(&self) -> Vec<String> {
        let (mut lines, is_blank) = (Vec::new(), |line: &String| line.trim().is_empty());
        for section in &self.sections {
            if let Some(heading) = &section.heading {
                let gap = lines.last().filter(|line| !is_blank(line)).map(|_| String::new());
                lines.extend(gap.into_iter().chain([heading.clone()]));
            }
            lines.extend(section.items.iter().flat_map(|item| item.text.split('\n')).map(String::from));
        }
        while lines.pop_if(|line| is_blank(line)).is_some() {}
        lines
    }

    pub fn section_names(&self) -> Vec<String> {
        self.sections.iter().skip(1).map(|section| section.name.clone()).collect()
    }

    /// The options of a section, or with an empty name those before the first. The last of two wins.
    pub fn section(&self, name: &str) -> Option<Map> {
        let mut parts = self.sections.iter().filter(|section| section.name == name).peekable();
        parts.peek()?;
        Some(parts.flat_map(Section::options).collect())
    }

    /// Returns whether it was missing.
    pub fn add_section(&mut self, name: &str) -> Result<bool> {
        if self.sections.iter().any(|section| section.name == name) {
            return Ok(false);
        }
        let heading = format!("[{name}]");
        check_line(name, "the name of a section")?;
        if heading_name(&heading) != Some(name) {
            return Err(error!("{heading} would not be read back as one heading").hint("rename the section"));
        }
        self.sections.push(Section { name: name.into(), heading: Some(heading), items: Vec::new() });
        Ok(true)
    }

    /// Returns the options that it had.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let options = self.section(name).filter(|_| !name.is_empty())?;
        self.sections.retain(|section| section.name != name);
        Some(options)
    }

    /// Returns the value that it had.
    pub fn remove(&mut self, section: &str, key: &str) -> Option<String> {
        let parts = self.sections.iter_mut().filter(|own| own.name == section);
        let removed = parts.filter_map(|part| part.items.extract_if(.., |item| item.is(key)).last());
        removed.last().map(|item| item.value.unwrap_or_default())
    }

    fn item(&self, indent: &str, key: &str, value: &str) -> Result<Item> {
        let separator = match self.separator.as_str() {
            "" => " ".to_owned(),
            tight if self.no_spaces => tight.to_owned(),
            spaced => format!(" {spaced} "),
        };
        let text = format!("{key}{separator}{value}");
        let lines: Vec<_> = text.trim_end().split('\n').map(|line| format!("{indent}{line}")).collect();
        let mut read = Self::parse(&lines, &self.separator)?.sections;
        let only = read.pop().filter(|section| read.is_empty() && section.items.len() == 1);
        let item = only.and_then(|mut section| section.items.pop());
        item.filter(|item| item.is(key) && !text.contains(['\r', '\0'])).ok_or_else(|| {
            error!("the option '{}' would not be read back as it was given", key.escape_debug()).hint(
                "keep the separator out of its name, and indent every line of its value after the first",
            )
        })
    }

    /// Returns `before` and `after` if it differed. The section must exist.
    fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<Option<Map>> {
        if value.as_map().is_some() {
            return Err(
                error!("the option '{key}' is a dictionary").hint("an INI file has one level of sections")
            );
        }
        let value = value.to_string();
        let parts = || self.sections.iter().enumerate().filter(|(_, own)| own.name == section);
        let places = |wanted: &dyn Fn(&Item) -> bool| -> Vec<(usize, usize)> {
            let all = parts().flat_map(|(part, own)| (0..own.items.len()).map(move |index| (part, index)));
            all.filter(|(part, index)| wanted(&self.sections[*part].items[*index])).collect()
        };
        let at = |(part, index): (usize, usize)| &self.sections[part].items[index];
        let existing = places(&|item| item.is(key));
        let differing =
            existing.iter().rfind(|place| !same_value(at(**place).value.as_deref().unwrap_or(""), &value));
        if !existing.is_empty() && differing.is_none() {
            return Ok(None);
        }
        let before = differing.map(|place| at(*place).value.clone().unwrap_or_default());

        // A new option goes below its commented-out default, or else below the last one.
        let is_default = |item: &Item| {
            let uncommented =
                Item::parse(item.text.trim_start().trim_start_matches(['#', ';']), &self.separator);
            item.key.is_none() && uncommented.is(key) && uncommented.value.is_some()
        };
        let (part, index) = existing.first().copied().unwrap_or_else(|| {
            let above = places(&is_default).pop().or_else(|| places(&|item| item.key.is_some()).pop());
            let above = above.or_else(|| places(&|item| !item.text.trim().is_empty()).pop());
            above.map_or((parts().next().map_or(0, |(part, _)| part), 0), |(part, index)| (part, index + 1))
        });
        // Indented as the next option is, it neither continues the line above nor swallows the one below.
        let items = &self.sections[part].items;
        let neighbour =
            items.get(index).into_iter().chain(items[..index].iter().rev()).find(|item| item.key.is_some());
        let item = self.item(neighbour.map_or("", |item| indentation(&item.text)), key, &value)?;
        self.remove(section, key);
        self.sections[part].items.insert(index, item);
        Ok(Some(map! { "before" => before, "after" => value }))
    }

    /// Sets options, and sections of options. Returns what differed, in Salt's form.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (name, body) in wanted {
            let name = name.to_string();
            let Value::Map(options) = body else {
                if let Some(change) = self.set("", &name, body)? {
                    changes.set(name, change);
                }
                continue;
            };
            let (is_new, mut inner) = (self.add_section(&name)?, Map::new());
            for (key, value) in options {
                if let Some(change) = self.set(&name, &key.to_string(), value)? {
                    inner.set(key.to_string(), change);
                }
            }
            if is_new {
                changes.set(&name, map! { "before" => (), "after" => self.section(&name) });
            } else if !inner.is_empty() {
                changes.set(name, inner);
            }
        }
        Ok(changes)
    }
}
