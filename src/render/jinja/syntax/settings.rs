//! `jinja_env`, `jinja_sls_env` and the `#jinja2:` line.

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;

use crate::error::{OrFail, Place, Result, error};
use crate::value::{Map, Value, json};

/// The settings that hold text, and their defaults.
const MARKERS: [(&str, &str); 9] = [
    ("block_start_string", "{%"),
    ("block_end_string", "%}"),
    ("variable_start_string", "{{"),
    ("variable_end_string", "}}"),
    ("comment_start_string", "{#"),
    ("comment_end_string", "#}"),
    ("line_statement_prefix", ""),
    ("line_comment_prefix", ""),
    ("newline_sequence", "\n"),
];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in super::super) struct Settings {
    /// In the order of [`MARKERS`].
    markers: [Option<String>; MARKERS.len()],
    trim_blocks: bool,
    lstrip_blocks: bool,
    keep_trailing_newline: bool,
    pub allow_undefined: bool,
}

impl Settings {
    pub fn configured(opts: &Map, sls: bool) -> Result<Arc<Self>> {
        let mut settings = Self { allow_undefined: opts.flag("allow_undefined"), ..Self::default() };
        let key = if sls { "jinja_sls_env" } else { "jinja_env" };
        if let Some(given) = opts.get(key).and_then(Value::as_map) {
            settings.change(given).map_err(|cause| cause.during(format_args!("the setting `{key}`")))?;
        }
        settings.trim_blocks |= opts.flag("jinja_trim_blocks");
        settings.lstrip_blocks |= opts.flag("jinja_lstrip_blocks");
        Ok(Arc::new(settings))
    }

    /// Salt passes over names that it does not know, and so does this.
    fn change(&mut self, given: &Map) -> Result<()> {
        for (name, value) in given {
            let name = name.to_string().to_lowercase();
            match name.as_str() {
                "trim_blocks" => self.trim_blocks = value.is_truthy(),
                "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
                "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
                _ => {}
            }
            if let Some(index) = MARKERS.iter().position(|(marker, _)| *marker == name) {
                if !matches!(value, Value::Str(_) | Value::None) {
                    return Err(error!("`{name}` is {}, not a string", value.kind()).hint("put it in quotes"));
                }
                self.markers[index] = value.as_str().map(str::to_owned);
            }
        }
        if !matches!(self.newline(), "\n" | "\r\n" | "\r") {
            return Err(error!("`newline_sequence` is not a line ending").hint(r#"use "\n", "\r\n" or "\r""#));
        }
        Ok(())
    }

    /// Removes a `#jinja2:` line from `text`, and returns its number and the settings that it makes.
    pub(super) fn take_header(&self, text: &mut String, file: &str) -> Result<Option<(u32, Self)>> {
        let mut lines = text.split_inclusive('\n');
        let has_shebang = text.starts_with("#!") && !text.starts_with("#!/");
        let start = if has_shebang { lines.next().map_or(0, str::len) } else { 0 };
        let header = lines.next().unwrap_or_default();
        // Anything but a JSON object stays in the output as a comment, as in Salt.
        let Some(Ok(Value::Map(given))) = header.strip_prefix("#jinja2:").map(json::loads) else {
            return Ok(None);
        };
        let line = 1 + u32::from(has_shebang);
        let mut changed = self.clone();
        changed.change(&given).map_err(|cause| cause.at(Place::new(file, line)))?;
        text.replace_range(start..start + header.len(), "");
        Ok(Some((line, changed)))
    }

    fn marker(&self, index: usize) -> &str {
        self.markers[index].as_deref().unwrap_or(MARKERS[index].1)
    }

    /// What each line ending in the template's own text becomes.
    pub fn newline(&self) -> &str {
        self.marker(8)
    }

    pub(super) fn syntax(&self) -> Result<SyntaxConfig> {
        let marker = |index| self.marker(index).to_owned();
        SyntaxConfig::builder()
            .block_delimiters(marker(0), marker(1))
            .variable_delimiters(marker(2), marker(3))
            .comment_delimiters(marker(4), marker(5))
            .line_statement_prefix(marker(6))
            .line_comment_prefix(marker(7))
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline)
            .build()
            .or_fail(|| "cannot use these Jinja delimiters")
            .map_err(|cause| cause.hint("make them distinct and not empty"))
    }
}
