//! Text to values, over libyaml's events.

use std::borrow::Cow;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{Encoding, Event, EventData, Mark, Parser, ScalarStyle};

use super::lines::{Inside, Lines};
use super::scalar::{self, TAG_PREFIX};
use crate::error::{Error, Kind, Place, Result, error};
use crate::value::{MAX_DEPTH, MAX_VALUES, Map, Value};

const MAX_TEXT_BYTES: usize = 64 << 20;
/// How many values anchors and aliases may copy in one document.
const MAX_COPIED: usize = 1_000_000;
/// This much text counts as one more value.
const BYTES_PER_VALUE: usize = 128;
const PASTED_SPACE_HINT: &str =
    "replace the no-break space (U+00A0) with a plain one, or put the text in quotes";

#[derive(Clone, Debug, Default)]
pub(crate) struct Document {
    pub value: Value,
    #[cfg(feature = "controller")]
    pub lines: Lines,
}

/// Reads one document. `file` names it in errors.
pub(crate) fn load(text: &str, file: &str) -> Result<Document> {
    read(text, file, false)
}

/// As [`load`], with each dictionary marked as ordered, as Salt's `yaml` renderer makes them.
#[cfg(feature = "controller")]
pub(crate) fn load_ordered(text: &str, file: &str) -> Result<Document> {
    read(text, file, true)
}

/// Where a valid document has bare scalars that would be written back in another way, or as text.
pub(crate) fn respelled_scalars(text: &str) -> Vec<std::ops::Range<usize>> {
    let (padded, mut parser) = (format!("{text}\n"), Parser::new());
    parser.set_input(padded.as_bytes());
    parser.set_encoding(Encoding::Utf8);
    let is_respelled = |value: &str| match scalar::plain_tag(value) {
        "int" => !value.parse::<i64>().is_ok_and(|number| number.to_string() == value),
        "bool" => !["true", "false"].contains(&value),
        tag => tag == "float" || super::dump::is_timestamp(value),
    };
    let events =
        std::iter::from_fn(|| parser.parse().ok().filter(|event| event.data != EventData::StreamEnd));
    let places = events.filter_map(|event| match &event.data {
        EventData::Scalar { value, plain_implicit: true, .. } if is_respelled(value) => {
            let end = event.end_mark.index as usize;
            Some(end.checked_sub(value.len())?..end).filter(|place| text.get(place.clone()) == Some(value))
        }
        _ => None,
    });
    places.collect()
}

fn read(text: &str, file: &str, ordered: bool) -> Result<Document> {
    if text.len() > MAX_TEXT_BYTES {
        let refusal = error!("the YAML is larger than {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(refusal.at(Place::new(file, 0)).hint("split it up"));
    }
    let text = text.trim_start_matches('\u{feff}');
    // The parser panics on a tag that a comma follows, as in `[!, a]`. With another mark there, it reports it.
    if let Some(marked) = commas_after_tags_marked(text)
        && let Err(error) = parse(&marked, file, ordered)
        && *error.kind() == Kind::BadToken
    {
        return Err(error);
    }
    parse(text, file, ordered)
}

/// The text with `^` before each comma that may end a tag, if there is any.
fn commas_after_tags_marked<'t>(text: &'t str) -> Option<String> {
    if !text.contains('!') {
        return None;
    }
    let mark = |word: &'t str| match word.strip_suffix(',') {
        Some(start) if start.rsplit(['[', '{']).next().is_some_and(|last| last.contains('!')) => {
            Cow::Owned(format!("{start}^,"))
        }
        _ => Cow::Borrowed(word),
    };
    Some(text.split_inclusive([',', ' ', '\n']).map(mark).collect::<String>()).filter(|marked| marked != text)
}

fn parse(text: &str, file: &str, ordered: bool) -> Result<Document> {
    // The parser also panics on a block scalar that runs into the end of its input.
    let padded = (!text.ends_with(['\n', '\r'])).then(|| format!("{text}\n"));
    let mut parser = Parser::new();
    parser.set_input(padded.as_deref().unwrap_or(text).as_bytes());
    parser.set_encoding(Encoding::Utf8);
    let mut loader = Loader { parser, text, file, ordered, anchors: HashMap::new(), copied: 0, values: 0 };
    catch_unwind(AssertUnwindSafe(|| loader.document()))
        .unwrap_or_else(|_| Err(error!("the YAML cannot be parsed").at(Place::new(file, 0))))
}

struct Loader<'a> {
    parser: Parser<&'a [u8]>,
    text: &'a str,
    file: &'a str,
    ordered: bool,
    anchors: HashMap<String, Node>,
    copied: usize,
    values: usize,
}

#[derive(Clone)]
struct Node {
    value: Value,
    lines: Lines,
    size: Size,
}

/// What a copy of a node costs, and how deep it goes.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    height: usize,
}

impl Size {
    fn include(&mut self, inner: Size) {
        self.values += inner.values + 1;
        self.height = self.height.max(inner.height + 1);
    }
}

fn line_of(mark: Mark) -> u32 {
    u32::try_from(mark.line + 1).unwrap_or(u32::MAX)
}

fn is_bare(event: &Event, text: &str) -> bool {
    matches!(&event.data, EventData::Scalar { value, plain_implicit: true, .. } if value == text)
}

/// Text copied from a web page has no-break spaces, which YAML takes for letters.
pub(super) fn is_misspaced(text: &str) -> bool {
    text.trim_start_matches('-').starts_with('\u{a0}') || text.contains(":\u{a0}")
}

fn short_tag(tag: &str) -> &str {
    tag.strip_prefix(TAG_PREFIX).unwrap_or(tag)
}

impl Loader<'_> {
    fn place(&self, line: u32) -> Place {
        Place::new(self.file, line)
    }

    fn next(&mut self) -> Result<Event> {
        self.parser.parse().map_err(|cause| self.syntax_error(&cause))
    }

    fn syntax_error(&self, cause: &libyaml_safer::Error) -> Error {
        let Some(mark) = cause.problem_mark() else { return self.character_error() };
        let last_line = u32::try_from(self.text.lines().count()).unwrap_or(u32::MAX);
        let mut message = format!("bad YAML: {}", cause.problem());
        let mut line = line_of(mark).min(last_line);
        if let Some((context, start)) = cause.context().zip(cause.context_mark()) {
            message = format!("{message} {context}");
            // The parser only notices on a later line that a key had no colon, or a quote no end.
            if context.ends_with("simple key") || context.ends_with("quoted scalar") {
                line = line_of(start);
            }
        }
        let rest = usize::try_from(mark.index).ok().and_then(|index| self.text.get(index..));
        let hint = match rest.and_then(|rest| rest.chars().next()) {
            _ if self.has_pasted_space(line) => PASTED_SPACE_HINT,
            _ if rest.is_some_and(|rest| rest.starts_with("```")) => {
                "remove the lines of backticks around the YAML"
            }
            _ if message.ends_with("a tag") => "put text that starts with '!' in quotes",
            Some('\t') => "indent with spaces, not tabs",
            Some('%' | '@' | '`' | '*' | '&') => "put a value that starts with this character in quotes",
            Some(':') => "check the indentation, and put a value that holds ': ' in quotes",
            _ => "check the indentation, quotes and brackets here and on the line before",
        };
        let is_of_scanner = cause.kind() == libyaml_safer::ErrorKind::Scanner;
        let kind = if is_of_scanner { Kind::BadToken } else { Kind::Other };
        Error::new(message).at(self.place(line)).hint(hint).of_kind(kind)
    }

    /// Text after a key on the same line cannot have been meant as a key, so it may hold any space.
    fn follows_key(&self, start: Mark) -> bool {
        let before = self.text.get(..start.index as usize).unwrap_or_default();
        before.trim_end_matches(' ').ends_with(':')
    }

    /// Whether this line or the one before it has a no-break space that was meant as a plain one.
    fn has_pasted_space(&self, line: u32) -> bool {
        let near = self.text.lines().skip(line.saturating_sub(2) as usize).take(line.min(2) as usize);
        near.map(|text| text.trim_start_matches(' ')).any(is_misspaced)
    }

    fn character_error(&self) -> Error {
        let is_refused =
            |c: &char| (c.is_control() && !"\t\r\u{85}".contains(*c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
        let mut lines = self.text.lines().zip(1..);
        match lines.find_map(|(text, line)| Some((text.chars().find(is_refused)?, line))) {
            Some((character, line)) => {
                error!("bad YAML: it holds the control character U+{:04X}", u32::from(character))
                    .at(self.place(line))
                    .hint("remove it, or write it as an escape in double quotes")
            }
            None => error!("bad YAML: it holds a character that is not allowed").at(self.place(0)),
        }
    }

    fn document(&mut self) -> Result<Document> {
        let mut document = None;
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamEnd => return Ok(document.unwrap_or_default()),
                EventData::DocumentStart { .. } if document.is_some() => {
                    let second = error!("a second YAML document starts here").hint("remove the '---'");
                    return Err(second.at(self.place(line_of(event.start_mark))));
                }
                EventData::DocumentStart { .. } => {
                    let first = self.next()?;
                    let node = self.node(first, 0)?;
                    document = Some(Document {
                        value: node.value,
                        #[cfg(feature = "controller")]
                        lines: node.lines,
                    });
                }
                _ => {}
            }
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node> {
        let line = line_of(event.start_mark);
        let node = self.unplaced_node(event, line, depth);
        node.map_err(|error| error.at(self.place(line)))
    }

    fn unplaced_node(&mut self, event: Event, line: u32, depth: usize) -> Result<Node> {
        check_depth(depth)?;
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(error!("the YAML holds more than {MAX_VALUES} values").hint("split it up"));
        }
        let (anchor, node) = match event.data {
            EventData::Alias { anchor } => return self.alias(&anchor, line, depth),
            EventData::Scalar { anchor, tag, mut value, plain_implicit, style, .. } => {
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
                    self.drop_padding(&mut value, event.end_mark);
                }
                if style == ScalarStyle::Plain && is_misspaced(&value) && !self.follows_key(event.start_mark)
                {
                    return Err(
                        error!("bad YAML: a no-break space makes this line text").hint(PASTED_SPACE_HINT)
                    );
                }
                let size = Size { values: value.len() / BYTES_PER_VALUE, height: 0 };
                let name = match &tag {
                    _ if plain_implicit => scalar::plain_tag(&value),
                    Some(tag) => short_tag(tag),
                    None => "str",
                };
                let lines = Lines { line, inside: Inside::Nothing };
                (anchor, Node { value: scalar::construct(name, value)?, lines, size })
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                (anchor, retagged(self.sequence(line, depth)?, tag.as_deref())?)
            }
            EventData::MappingStart { anchor, tag, .. } => {
                (anchor, retagged(self.mapping(line, depth)?, tag.as_deref())?)
            }
            _ => return Err(error!("bad YAML: a value is missing")),
        };
        if let Some(anchor) = anchor {
            self.charge(node.size)?;
            if let Some(earlier) = self.anchors.insert(anchor.clone(), node.clone()) {
                let again = error!("the anchor '&{anchor}' was already set on line {}", earlier.lines.line);
                return Err(again.hint("rename one of them"));
            }
        }
        Ok(node)
    }

    /// Takes the newline that [`parse`] added off a block scalar that it ended up in.
    fn drop_padding(&self, value: &mut String, end: Mark) {
        let Some(unpadded) = value.strip_suffix('\n').filter(|_| end.index > self.text.len() as u64) else {
            return;
        };
        let ends_blank = |text: &str| text.rsplit('\n').next().is_some_and(|last| last.trim().is_empty());
        if !ends_blank(self.text) || ends_blank(unpadded) {
            value.pop();
        }
    }

    fn alias(&mut self, anchor: &str, line: u32, depth: usize) -> Result<Node> {
        let Some(mut node) = self.anchors.get(anchor).cloned() else {
            return Err(error!("'*{anchor}' refers to no anchor above it")
                .suggest(anchor, self.anchors.keys())
                .hint("put text that starts with '*' in quotes"));
        };
        self.charge(node.size)?;
        check_depth(depth + node.size.height)?;
        node.lines.line = line;
        Ok(node)
    }

    fn charge(&mut self, size: Size) -> Result<()> {
        self.copied += size.values;
        if self.copied > MAX_COPIED {
            return Err(error!("aliases expand to more than {MAX_COPIED} values").hint("nest fewer of them"));
        }
        Ok(())
    }

    fn sequence(&mut self, line: u32, depth: usize) -> Result<Node> {
        let (mut items, mut lines, mut size) = (Vec::new(), Vec::new(), Size::default());
        loop {
            let event = self.next()?;
            if event.data == EventData::SequenceEnd {
                return Ok(Node {
                    value: Value::List(items),
                    lines: Lines { line, inside: Inside::Items(lines) },
                    size,
                });
            }
            let item = self.node(event, depth + 1)?;
            size.include(item.size);
            items.push(item.value);
            lines.push(item.lines);
        }
    }

    fn mapping(&mut self, line: u32, depth: usize) -> Result<Node> {
        let (mut own, mut size) = (Entries::default(), Size::default());
        let mut merges = Vec::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                break;
            }
            let key_line = line_of(event.start_mark);
            let key = self.key(event, depth + 1, &mut size)?;
            let event = self.next()?;
            let mut entry = self.node(event, depth + 1)?;
            size.include(entry.size);
            entry.lines.line = key_line;
            match key {
                Some(key) => {
                    own.add(key, entry.value, entry.lines).map_err(|e| e.at(self.place(key_line)))?
                }
                None => merges.push(entry),
            }
        }
        let mut merged = Entries::default();
        for source in merges {
            let line = source.lines.line;
            merged.merge(source, &own.values).map_err(|error| error.at(self.place(line)))?;
        }
        if !merged.values.is_empty() {
            merged.values.extend(own.values);
            merged.lines.extend(own.lines);
            own = merged;
        }
        own.values.ordered = self.ordered;
        Ok(Node {
            value: Value::Map(own.values),
            lines: Lines { line, inside: Inside::Entries(own.lines) },
            size,
        })
    }

    /// `None` for the merge key.
    fn key(&mut self, event: Event, depth: usize, size: &mut Size) -> Result<Option<Value>> {
        if is_bare(&event, "<<") {
            return Ok(None);
        }
        if is_bare(&event, "=") {
            return Ok(Some("=".into()));
        }
        let key = self.node(event, depth)?;
        size.values += key.size.values;
        if matches!(key.value, Value::List(_) | Value::Map(_)) {
            return Err(error!("{} cannot be a key", key.value.kind())
                .at(self.place(key.lines.line))
                .hint("look for a '{{ }}' that was not rendered, or put the text in quotes"));
        }
        Ok(Some(key.value))
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(error!("the YAML is nested more than {MAX_DEPTH} levels deep").hint("flatten it"));
    }
    Ok(())
}

/// Applies the tag of a list or a dictionary.
fn retagged(mut node: Node, tag: Option<&str>) -> Result<Node> {
    let pair = |item: &Value| {
        let (key, value) = item.as_map().filter(|entries| entries.len() == 1)?.first()?;
        Some(Value::from(vec![key, value]))
    };
    match (tag.map(short_tag), &node.value) {
        (None | Some("!"), _) | (Some("seq"), Value::List(_)) | (Some("map" | "omap"), Value::Map(_)) => {}
        (Some("set"), Value::Map(entries)) => node.value = entries.keys().collect(),
        (Some(name @ ("omap" | "pairs")), Value::List(items)) => {
            let pairs = items.iter().map(pair).collect::<Option<Value>>();
            node.value = pairs.ok_or_else(|| error!("each item of a !!{name} must be one 'key: value'"))?;
        }
        (Some(name), _) => return Err(scalar::unknown_tag(name)),
    }
    Ok(node)
}

#[derive(Default)]
struct Entries {
    values: Map,
    lines: HashMap<Value, Lines>,
}

impl Entries {
    fn add(&mut self, key: Value, value: Value, lines: Lines) -> Result<()> {
        if self.lines.insert(key.clone(), lines).is_some() {
            return Err(
                error!("the key '{key}' is given twice in one dictionary").hint("rename or remove one")
            );
        }
        self.values.insert(key, value);
        Ok(())
    }

    /// Adds what a `<<` brings, apart from the keys that the dictionary sets itself.
    fn merge(&mut self, source: Node, own: &Map) -> Result<()> {
        let sources: Vec<_> = match (source.value, source.lines.inside) {
            (Value::List(items), Inside::Items(lines)) => {
                items.into_iter().zip(lines.into_iter().map(|lines| lines.inside)).rev().collect()
            }
            one => vec![one],
        };
        for source in sources {
            let (Value::Map(entries), Inside::Entries(mut lines)) = source else {
                return Err(
                    error!("'<<' merges only dictionaries").hint("give it an alias, or a list of them")
                );
            };
            for (key, value) in entries.into_iter().filter(|(key, _)| !own.contains_key(key)) {
                let lines = lines.remove(&key).unwrap_or_default();
                self.add(key, value, lines).map_err(|error| error.during("merging with '<<'"))?;
            }
        }
        Ok(())
    }
}
