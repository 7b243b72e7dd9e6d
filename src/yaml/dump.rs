//! Values to text, byte for byte as PyYAML writes them through libyaml.

use base64::Engine;
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::load::is_misspaced;
use super::scalar::{TAG_PREFIX, plain_tag};
use crate::value::{Map, Value, float_repr};

/// PyYAML's arguments of the same names. The default is that of Salt's `safe_dump`.
#[derive(Clone, Debug)]
pub(crate) struct DumpOptions {
    /// `None` writes a list or dictionary on one line only if it holds nothing but scalars.
    pub flow_style: Option<bool>,
    /// One of `'`, `"`, `|` and `>`, for every scalar.
    pub scalar_style: Option<char>,
    pub allow_unicode: bool,
    /// Sorts the dictionaries that are not marked as ordered.
    pub sort_keys: bool,
    /// Sorts those too, as Salt's `yaml` serializer does.
    pub sort_ordered: bool,
    pub indent: i32,
    /// Negative for no limit.
    pub width: i32,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            flow_style: None,
            scalar_style: None,
            allow_unicode: true,
            sort_keys: true,
            sort_ordered: false,
            indent: 2,
            width: 80,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
        }
    }
}

/// One document, which ends in a newline.
pub(crate) fn dump(value: &Value, options: &DumpOptions) -> String {
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut out);
    emitter.set_unicode(options.allow_unicode);
    emitter.set_indent(options.indent);
    emitter.set_width(options.width);
    emitter.set_canonical(options.canonical);
    let mut dumper = Dumper { emitter, options };
    dumper.emit(Event::stream_start(Encoding::Utf8));
    dumper.emit(Event::document_start(None, &[], !options.explicit_start));
    dumper.value(value);
    dumper.emit(Event::document_end(!options.explicit_end));
    dumper.emit(Event::stream_end());
    drop(dumper);
    String::from_utf8_lossy(&out).into_owned()
}

struct Dumper<'a> {
    emitter: Emitter<'a>,
    options: &'a DumpOptions,
}

impl Dumper<'_> {
    fn emit(&mut self, event: Event) {
        let emitted = self.emitter.emit(event);
        debug_assert!(emitted.is_ok(), "well-formed events can always be written to memory");
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::None => self.scalar("null", "null"),
            Value::Bool(flag) => self.scalar("bool", &flag.to_string()),
            Value::Int(number) => self.scalar("int", &number.to_string()),
            Value::Float(number) => self.scalar("float", &float_text(*number)),
            Value::Str(text) => self.scalar("str", text),
            Value::Bytes(bytes) => {
                let encode = |line| base64::engine::general_purpose::STANDARD.encode(line) + "\n";
                self.scalar("binary", &bytes.chunks(57).map(encode).collect::<String>());
            }
            Value::List(items) => {
                let style = if self.flows(items.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
                self.emit(Event::sequence_start(None, Some("tag:yaml.org,2002:seq"), true, style));
                items.iter().for_each(|item| self.value(item));
                self.emit(Event::sequence_end());
            }
            Value::Map(entries) => self.mapping(entries),
        }
    }

    fn mapping(&mut self, entries: &Map) {
        let flows = self.flows(entries.keys().chain(entries.values()));
        let style = if flows { MappingStyle::Flow } else { MappingStyle::Block };
        self.emit(Event::mapping_start(None, Some("tag:yaml.org,2002:map"), true, style));
        let sorts = self.options.sort_keys && (self.options.sort_ordered || !entries.ordered);
        let sorted = sorts.then(|| entries.sorted_by_key()).flatten();
        for (key, value) in sorted.unwrap_or_else(|| entries.iter().collect()) {
            self.value(key);
            self.value(value);
        }
        self.emit(Event::mapping_end());
    }

    fn flows<'v>(&self, mut inside: impl Iterator<Item = &'v Value>) -> bool {
        let is_plain = |value: &Value| {
            self.options.scalar_style.is_none()
                && !matches!(value, Value::Bytes(_) | Value::List(_) | Value::Map(_))
        };
        self.options.flow_style.unwrap_or_else(|| inside.all(is_plain))
    }

    fn scalar(&mut self, tag: &str, text: &str) {
        let style = match if tag == "binary" { Some('|') } else { self.options.scalar_style } {
            Some('\'') => ScalarStyle::SingleQuoted,
            Some('"') => ScalarStyle::DoubleQuoted,
            Some('|') => ScalarStyle::Literal,
            Some('>') => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        };
        let reads_back = plain_tag(text) == tag && !is_timestamp(text) && !is_misspaced(text);
        let full_tag = format!("{TAG_PREFIX}{tag}");
        self.emit(Event::scalar(None, Some(&full_tag), text, reads_back, tag == "str", style));
    }
}

fn float_text(number: f64) -> String {
    match float_repr(number) {
        text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
        text if text.contains('.') => text,
        text => text.replacen('e', ".0e", 1),
    }
}

/// Whether other YAML readers would take the text for a date, so that it needs quotes.
pub(super) fn is_timestamp(text: &str) -> bool {
    static TIMESTAMP: std::sync::LazyLock<Option<fancy_regex::Regex>> = std::sync::LazyLock::new(|| {
        let time = "([Tt]|[ \t]+)[0-9]{1,2}(:[0-9]{2}){2}([.][0-9]*)?([ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))?";
        fancy_regex::Regex::new(&format!("^[0-9]{{4}}((-[0-9]{{2}}){{2}}|(-[0-9]{{1,2}}){{2}}{time})$")).ok()
    });
    matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', ..])
        && TIMESTAMP.as_ref().is_some_and(|pattern| pattern.is_match(text).unwrap_or(false))
}
