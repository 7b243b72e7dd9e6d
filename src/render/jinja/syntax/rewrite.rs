//! Rewrites what Jinja2 and Salt accept and minijinja's parser does not, keeping every line where it is.

use std::collections::HashMap;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::syntax_error;
use super::tree::Format;
use crate::error::{Error, error};

pub(super) const TAGS: [&str; 24] = [
    "autoescape",
    "block",
    "break",
    "call",
    "continue",
    "do",
    "elif",
    "else",
    "extends",
    "filter",
    "for",
    "from",
    "if",
    "import",
    "import_json",
    "import_text",
    "import_yaml",
    "include",
    "load_json",
    "load_text",
    "load_yaml",
    "macro",
    "set",
    "with",
];

/// Ends the names that the parser reserves and Jinja2 does not.
pub(super) const RENAMED: &str = "__renamed";

/// The parser recurses without a bound on chains of operators and of `elif`, and so does dropping its tree.
const MAX_CHAIN: usize = 1000;
/// The trees of a template take some hundred times the room of its text.
const MAX_TOKENS: usize = 1_000_000;

/// What a tag said that the parser's tree cannot.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    pub role: Role,
    pub with_context: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    AsWritten,
    Do,
    Print,
    Load(Format),
    Scoped,
}

#[derive(Default)]
pub(super) struct Rewritten {
    pub text: String,
    /// By the offset in `text` of the tag's keyword.
    pub notes: HashMap<u32, Note>,
}

struct Rewriter<'a> {
    source: &'a str,
    copied: usize,
    out: Rewritten,
    /// For each `if` that is open, the `elif`s open up to and including its own.
    open_elifs: Vec<usize>,
}

type Spanned<'a> = (Token<'a>, Span);

/// An error comes with its offset in `source`.
pub(super) fn rewrite(source: &str, syntax: &SyntaxConfig) -> Result<Rewritten, (usize, Error)> {
    let mut rewriter = Rewriter { source, copied: 0, out: Rewritten::default(), open_elifs: Vec::new() };
    let mut tag: Vec<Spanned> = Vec::new();
    let mut opened = None;
    for (count, token) in tokenize(source, false, syntax.clone()).enumerate() {
        let (token, span) = token.map_err(|cause| {
            let (offset, error) = syntax_error(&cause);
            (opened.unwrap_or(offset), error)
        })?;
        if count == MAX_TOKENS {
            let refusal = error!("the template's tags hold more than {MAX_TOKENS} words and marks");
            return Err((span.start_offset as usize, refusal.hint("split it up")));
        }
        match token {
            Token::TemplateData(_) => rewriter.keep_newline_after_raw(span, syntax),
            Token::BlockStart | Token::VariableStart => opened = Some(span.start_offset as usize),
            Token::BlockEnd | Token::VariableEnd => {
                let start = opened.take().unwrap_or(0);
                rewriter.tag(&tag, matches!(token, Token::BlockEnd)).map_err(|cause| (start, cause))?;
                tag.clear();
            }
            _ => tag.push((token, span)),
        }
    }
    if let Some(start) = opened {
        let hint = "look for a missing bracket or closing marker";
        return Err((start, error!("Jinja syntax error: this tag is never closed").hint(hint)));
    }
    rewriter.copy_to(source.len());
    Ok(rewriter.out)
}

impl Rewriter<'_> {
    fn copy_to(&mut self, offset: usize) {
        self.out.text.push_str(self.source.get(self.copied..offset).unwrap_or_default());
        self.copied = self.copied.max(offset);
    }

    fn insert(&mut self, offset: u32, text: &str) {
        self.copy_to(offset as usize);
        self.out.text.push_str(text);
    }

    fn replace(&mut self, span: Span, text: &str) {
        self.insert(span.start_offset, text);
        self.copied = span.end_offset as usize;
    }

    /// In Jinja2, `trim_blocks` leaves the line end after `{% raw %}` alone.
    fn keep_newline_after_raw(&mut self, text: Span, syntax: &SyntaxConfig) {
        let (source, (open, close)) = (self.source, syntax.block_delimiters());
        let tag = source
            .get(..text.start_offset as usize)
            .and_then(|it| it.strip_suffix('\n')?.strip_suffix(close));
        if let Some(tag) = tag
            && let Some(before) = tag.trim_end().strip_suffix("raw")
            && before.trim_end().trim_end_matches(['-', '+']).ends_with(open)
        {
            self.insert(tag.len() as u32, "+");
        }
    }

    fn tag(&mut self, tokens: &[Spanned], is_statement: bool) -> Result<(), Error> {
        if chain_length(tokens) > MAX_CHAIN {
            return Err(error!("an expression chains more than {MAX_CHAIN} names and operators")
                .hint("split it with `set`"));
        }
        match tokens {
            [(Token::Ident(keyword), span), rest @ ..] if is_statement => {
                self.statement(keyword, *span, rest)?
            }
            _ => self.tuple(tokens),
        }
        Ok(())
    }

    fn statement(&mut self, keyword: &str, span: Span, mut rest: &[Spanned]) -> Result<(), Error> {
        self.count_elifs(keyword)?;
        let mut colon = None;
        if let [before @ .., (Token::Colon, span)] = rest {
            (rest, colon) = (before, Some(*span));
        }
        let has = |word| position(rest, |token| is_word(token, word)).is_some();
        let format = |name| match name {
            "yaml" => Some(Format::Yaml),
            "json" => Some(Format::Json),
            "text" => Some(Format::Text),
            _ => None,
        };
        let starts_with_as = rest.first().is_some_and(|(token, _)| is_word(token, "as"));
        let (replacement, role) =
            match (keyword, keyword.split_once('_').map(|(verb, name)| (verb, format(name)))) {
                (_, Some(("import", Some(format)))) => ("import", Role::Load(format)),
                (_, Some(("load", Some(format)))) if starts_with_as => ("set", Role::Load(format)),
                ("endload", _) => ("endset", Role::AsWritten),
                ("profile", _) if starts_with_as => ("if true or", Role::AsWritten),
                ("endprofile", _) => ("endif", Role::AsWritten),
                ("do", _) => ("set _ =", Role::Do),
                ("print", _) => ("set _ =", Role::Print),
                ("block", _) if has("scoped") => (keyword, Role::Scoped),
                _ => (keyword, Role::AsWritten),
            };
        let with_context = rest.windows(2).find_map(|pair| match pair {
            [(Token::Ident(word @ ("with" | "without")), _), (Token::Ident("context"), _)] => {
                Some(*word == "with")
            }
            _ => None,
        });
        self.copy_to(span.start_offset as usize);
        if role != Role::AsWritten || with_context.is_some() {
            self.out.notes.insert(self.out.text.len() as u32, Note { role, with_context });
        }
        self.replace(span, replacement);
        match (keyword, rest) {
            (_, [(_, as_span), after @ ..]) if starts_with_as && replacement != keyword => {
                self.replace(*as_span, "");
                self.expression(after);
            }
            ("if" | "elif", _) => self.tuple(rest),
            ("for", _) => {
                let start = position(rest, |token| is_word(token, "in")).map_or(rest.len(), |at| at + 1);
                let (target, after) = rest.split_at(start);
                let end = position(after, |token| is_word(token, "if") || is_word(token, "recursive"));
                let (items, tail) = after.split_at(end.unwrap_or(after.len()));
                self.expression(target);
                self.tuple(items);
                self.expression(tail);
            }
            _ => self.expression(rest),
        }
        if let Some(span) = colon {
            self.replace(span, " ");
        }
        Ok(())
    }

    fn count_elifs(&mut self, keyword: &str) -> Result<(), Error> {
        let open = self.open_elifs.last().copied().unwrap_or(0);
        match keyword {
            "if" => self.open_elifs.push(open),
            "elif" => {
                self.open_elifs.pop();
                self.open_elifs.push(open + 1);
            }
            "endif" => drop(self.open_elifs.pop()),
            _ => {}
        }
        if open > MAX_CHAIN {
            return Err(
                error!("more than {MAX_CHAIN} `elif` branches").hint("look the value up in a dictionary")
            );
        }
        Ok(())
    }

    /// An expression that may be a tuple without brackets.
    fn tuple(&mut self, tokens: &[Spanned]) {
        match (tokens.first(), tokens.last(), position(tokens, |token| matches!(token, Token::Comma))) {
            (Some((_, first)), Some((_, last)), Some(_)) => {
                self.insert(first.start_offset, "(");
                self.expression(tokens);
                self.insert(last.end_offset, ")");
            }
            _ => self.expression(tokens),
        }
    }

    fn expression(&mut self, tokens: &[Spanned]) {
        let mut previous = None;
        for (token, span) in tokens {
            match token {
                Token::Ident("self" | "loop") if !matches!(previous, Some(&Token::Dot)) => {
                    self.insert(span.end_offset, RENAMED);
                }
                Token::Plus if !previous.is_some_and(ends_operand) => self.replace(*span, " - - "),
                Token::String(_) => {
                    let written = self.source.get(span.start_offset as usize..span.end_offset as usize);
                    self.replace(*span, &python_escapes(written.unwrap_or_default()));
                }
                _ => {}
            }
            previous = Some(token);
        }
    }
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Ident(name) if *name == word)
}

fn nesting(token: &Token) -> isize {
    match token {
        Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => 1,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => -1,
        _ => 0,
    }
}

fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Ident(word) => !matches!(*word, "and" | "or" | "not" | "in" | "if" | "else"),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
        _ => nesting(token) < 0,
    }
}

/// The first token outside any brackets that is `wanted`.
fn position(tokens: &[Spanned], wanted: impl Fn(&Token) -> bool) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|(token, _)| {
        depth += nesting(token);
        depth == 0 && wanted(token)
    })
}

/// An upper bound on the depth of the tree that these tokens make.
fn chain_length(tokens: &[Spanned]) -> usize {
    #[derive(Default)]
    struct Level {
        tokens: usize,
        inner: usize,
        longest_item: usize,
    }
    let length = |level: &Level| level.longest_item.max(level.tokens + level.inner);
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for (token, _) in tokens {
        level.tokens += 1;
        match (token, nesting(token)) {
            (Token::Comma, _) => level = Level { longest_item: length(&level), ..Level::default() },
            (_, 1) => outer.push(std::mem::take(&mut level)),
            (_, -1) => {
                let inner = length(&level);
                level = outer.pop().unwrap_or_default();
                level.inner = level.inner.max(inner);
            }
            _ => {}
        }
    }
    length(&level) + outer.iter().map(length).sum::<usize>()
}

/// Respells the escapes that minijinja reads differently from Python.
fn python_escapes(literal: &str) -> String {
    let mut out = String::with_capacity(literal.len());
    let mut joined_lines = 0;
    let mut characters = literal.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            out.push(character);
            continue;
        }
        match characters.next() {
            Some('/') => out.push_str(r"\\/"),
            Some('a') => out.push_str(r"\x07"),
            Some('v') => out.push_str(r"\x0b"),
            Some('\n') => joined_lines += 1,
            other => out.extend(std::iter::once('\\').chain(other)),
        }
    }
    out + &"\n".repeat(joined_lines)
}
