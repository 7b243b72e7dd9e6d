//! `slsutil.*`: merging, rendering and serialising inside templates.

use super::{Entry, Function, closed, cp, open};
use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Error, Result, error};
use crate::render::{Renderer, variables};
use crate::value::json::{self, JsonOptions};
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};
use crate::yaml::{self, DumpOptions};

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Banner>("slsutil.banner"),
    open::<BoolStr>("slsutil.boolstr"),
    open::<Deserialize>("slsutil.deserialize"),
    open::<Merge>("slsutil.merge"),
    open::<MergeAll>("slsutil.merge_all"),
    closed::<Render>("slsutil.renderer"),
    open::<Serialize>("slsutil.serialize"),
    open::<Update>("slsutil.update"),
];

arguments! {
    /// Merges one dictionary into another, and changes that one.
    struct Update {
        /// The dictionary to change.
        dest: Map,
        /// The dictionary whose values win.
        upd: Map,
        /// Merge at every level, not only the top one.
        recursive_update: bool = true,
        /// Join lists instead of replacing them.
        merge_lists: bool = false,
    }
}

impl Function for Update {
    fn call(mut self, _: &Renderer) -> Result<Value> {
        let strategy = if self.recursive_update { Strategy::Recurse } else { Strategy::Overwrite };
        merge(&mut self.dest, self.upd, strategy, self.merge_lists);
        Ok(self.dest.into())
    }
}

arguments! {
    /// Gives the merge of two dictionaries.
    struct Merge {
        /// The first.
        obj_a: Map,
        /// The one whose values win.
        obj_b: Map,
        /// `smart`, `recurse`, `overwrite`, `aggregate`, `list` or `none`.
        strategy: String = "smart",
        /// Accepted; `smart` always means `recurse`.
        _renderer: String = "yaml",
        /// Join lists instead of replacing them.
        merge_lists: bool = false,
    }
}

impl Function for Merge {
    fn call(mut self, _: &Renderer) -> Result<Value> {
        merge(&mut self.obj_a, self.obj_b, self.strategy.parse()?, self.merge_lists);
        Ok(self.obj_a.into())
    }
}

arguments! {
    /// Gives the merge of a list of dictionaries.
    struct MergeAll {
        /// The dictionaries. Later ones win.
        lst: Vec<Map>,
        /// As for `slsutil.merge`.
        strategy: String = "smart",
        /// Accepted; `smart` always means `recurse`.
        _renderer: String = "yaml",
        /// Join lists instead of replacing them.
        merge_lists: bool = false,
    }
}

impl Function for MergeAll {
    fn call(self, _: &Renderer) -> Result<Value> {
        let (mut merged, strategy) = (Map::new(), self.strategy.parse()?);
        for next in self.lst {
            merge(&mut merged, next, strategy, self.merge_lists);
        }
        Ok(merged.into())
    }
}

arguments! {
    /// Runs a file of the tree, or a text, through the renderers.
    struct Render {
        /// A `salt://` address, or a path on the controller.
        path: Option<String>,
        /// The text itself.
        string: Option<String>,
        /// The renderers to use if it has no `#!` line.
        default_renderer: String = "jinja|yaml",
        /// Variables for the template, singly or as a dictionary named `context`.
        .. variables,
    }
}

impl Function for Render {
    fn call(mut self, renderer: &Renderer) -> Result<Value> {
        let context = Map::from_value(self.variables.take("context").unwrap_or_default())?;
        self.variables.extend(context);
        let pipeline = Some(self.default_renderer.as_str());
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let data = renderer.nested(|| match (given(self.path), given(self.string)) {
            (None, Some(text)) => renderer.text_as_data(&text, "<string>", pipeline, self.variables),
            (Some(url), None) if url.starts_with("salt://") => {
                let file = cp::find(renderer, &url, self.variables.text("saltenv"))?;
                let file = file.ok_or_else(|| error!("there is no file {url}").hint("check the path"))?;
                let mut variables = variables::of_sls(&file, "");
                variables.extend(self.variables);
                renderer.file_as_data(&file, pipeline, variables)
            }
            (Some(path), None) => {
                let text = crate::tree::read_text(path.trim_start_matches("file://").as_ref())?;
                renderer.text_as_data(&text, &path, pipeline, self.variables)
            }
            _ => Err(error!("there must be one thing to render").hint("give either `path` or `string`")),
        })?;
        Ok(data.value)
    }
}

fn unknown_serializer(name: &str) -> Error {
    error!("brine has no serializer '{name}'").hint("use json or yaml")
}

arguments! {
    /// Python's options for writing JSON.
    struct JsonArguments {
        /// Spaces for each level.
        indent: Option<u32>,
        /// Sort the keys.
        sort_keys: bool = false,
        /// Escape what is not ASCII.
        ensure_ascii: bool = false,
        /// What goes between items, and what goes after a key.
        separators: Vec<String>,
    }
}

arguments! {
    /// PyYAML's options for writing YAML.
    struct YamlArguments {
        /// Whether lists and dictionaries go on one line.
        default_flow_style: Option<bool>,
        /// The quote or block sign for every scalar.
        default_style: Option<String>,
        /// Spaces for each level.
        indent: u32 = 2_u32,
        /// Where lines are folded.
        width: i64 = 80,
        /// Leave what is not ASCII as it is.
        allow_unicode: bool = false,
        /// Sort the keys.
        sort_keys: bool = true,
        /// Start with `---`.
        explicit_start: bool = false,
    }
}

arguments! {
    /// Writes a value as JSON or YAML.
    struct Serialize {
        /// `json` or `yaml`.
        serializer: String,
        /// The value.
        obj: Value,
        /// Python's options, such as `indent` and `default_flow_style`.
        .. options,
    }
}

/// At the widest indent, these make 256 MiB.
const MOST_INDENTS: usize = 4 << 20;

/// How many indents it takes to write a value out, if long texts are folded at every word.
fn lines_and_depths(value: &Value, depth: usize) -> usize {
    match value {
        Value::List(items) => {
            items.iter().map(|item| lines_and_depths(item, depth + 1)).sum::<usize>() + depth
        }
        Value::Map(entries) => {
            entries
                .iter()
                .flat_map(|(key, item)| [key, item])
                .map(|item| lines_and_depths(item, depth + 1))
                .sum::<usize>()
                + depth
        }
        Value::Str(text) => depth * (1 + text.bytes().filter(u8::is_ascii_whitespace).count()),
        _ => depth,
    }
}

impl Function for Serialize {
    fn call(self, _: &Renderer) -> Result<Value> {
        const WIDEST_INDENT: u32 = 64;
        const LONGEST_SEPARATOR: usize = 16;
        if lines_and_depths(&self.obj, 0) > MOST_INDENTS {
            return Err(error!("the value is too large and too deep to write out").hint("split it up"));
        }
        let options = Call::named(self.options);
        match self.serializer.as_str() {
            "json" => {
                let JsonArguments { indent, sort_keys, ensure_ascii, separators } =
                    JsonArguments::bind(options)?;
                if separators.iter().any(|separator| separator.len() > LONGEST_SEPARATOR) {
                    return Err(
                        error!("a separator is longer than {LONGEST_SEPARATOR} bytes").hint("shorten it")
                    );
                }
                let indent = indent.map(|spaces| spaces.min(WIDEST_INDENT) as usize);
                let separators = <[String; 2]>::try_from(separators).ok().map(Into::into);
                Ok(json::dumps(&self.obj, &JsonOptions { indent, sort_keys, ensure_ascii, separators })
                    .into())
            }
            "yaml" => {
                let given = YamlArguments::bind(options)?;
                let options = DumpOptions {
                    flow_style: given.default_flow_style,
                    scalar_style: given.default_style.and_then(|style| style.chars().next()),
                    indent: given.indent.min(WIDEST_INDENT) as i32,
                    width: i32::try_from(given.width).unwrap_or(-1),
                    allow_unicode: given.allow_unicode,
                    sort_keys: given.sort_keys,
                    sort_ordered: given.sort_keys,
                    explicit_start: given.explicit_start,
                    ..DumpOptions::default()
                };
                let text = yaml::dump(&self.obj, &options);
                Ok(text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
            }
            other => Err(unknown_serializer(other)),
        }
    }
}

arguments! {
    /// Reads JSON or YAML.
    struct Deserialize {
        /// `json` or `yaml`.
        serializer: String,
        /// The text.
        stream_or_string: String,
    }
}

impl Function for Deserialize {
    fn call(self, _: &Renderer) -> Result<Value> {
        match self.serializer.as_str() {
            "json" => json::loads(&self.stream_or_string),
            "yaml" => Ok(yaml::load(&self.stream_or_string, "<string>")?.value),
            other => Err(unknown_serializer(other)),
        }
    }
}

arguments! {
    /// Gives one of two words for whether a value is true.
    struct BoolStr {
        /// The value.
        value: Value,
        /// The word for true.
        r#true: Value = "true",
        /// The word for false.
        r#false: Value = "false",
    }
}

impl Function for BoolStr {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(if self.value.is_truthy() { self.r#true } else { self.r#false })
    }
}

// The default wording is Salt's output to the letter: any other would rewrite, and restart, whatever uses it.
const BANNER_TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const BANNER_TEXT: &str = "The contents of this file are managed by Salt. \
    Any changes to this file may be overwritten automatically and without warning.";

arguments! {
    /// Makes a boxed comment that warns against editing a managed file.
    struct Banner {
        /// The box's width.
        width: u32 = 72_u32,
        /// What starts and ends each line.
        commentchar: String = "#",
        /// What the top and bottom are drawn with.
        borderchar: String = "#",
        /// A line before the box, such as `/*`.
        blockstart: Option<String>,
        /// A line after the box.
        blockend: Option<String>,
        /// The centred heading.
        title: String = BANNER_TITLE,
        /// The paragraph.
        text: String = BANNER_TEXT,
        /// End with a line end.
        newline: bool = false,
    }
}

impl Function for Banner {
    fn call(self, _: &Renderer) -> Result<Value> {
        const WIDEST: usize = 1000;
        let (mark, width) = (&self.commentchar, self.width as usize);
        let (left, right) = (mark.trim_end(), mark.trim());
        let inner = width.saturating_sub(left.chars().count() + right.chars().count());
        if inner <= 2 || width > WIDEST {
            return Err(error!("a banner cannot be {width} wide").hint("try width=72"));
        }
        const LONGEST_TEXT: usize = 64 << 10;
        if self.title.len() + self.text.len() > LONGEST_TEXT || mark.len() > WIDEST {
            return Err(error!("a banner holds at most {} KiB", LONGEST_TEXT >> 10).hint("shorten it"));
        }
        let room = inner - 2;
        let border =
            format!("{mark}{}{right}", self.borderchar.chars().take(1).collect::<String>().repeat(inner));
        let gap = format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(2 * mark.chars().count())));
        let paragraph = |text: &str, centred: bool| -> Vec<String> {
            let options = textwrap::Options::new(room)
                .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
                .word_separator(textwrap::WordSeparator::AsciiSpace);
            let boxed = |line: &str| {
                // Python's `center` puts an odd space on the left when the width is odd.
                let spare = room.saturating_sub(line.chars().count());
                let indent = if centred { spare / 2 + (spare & room & 1) } else { 0 };
                format!("{left} {:room$} {right}", " ".repeat(indent) + line)
            };
            let text = text.replace('\n', " ");
            textwrap::wrap(&text, options)
                .iter()
                .filter(|line| !line.is_empty())
                .map(|line| boxed(line))
                .collect()
        };
        let lines = [
            Vec::from_iter(self.blockstart),
            vec![border.clone(), gap.clone()],
            paragraph(&self.title, true),
            vec![gap],
            paragraph(&self.text, false),
            vec![border],
            Vec::from_iter(self.blockend),
            Vec::from_iter(self.newline.then(String::new)),
        ];
        Ok(lines.concat().join("\n").into())
    }
}
