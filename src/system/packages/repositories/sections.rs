//! Files of `[sections]` and `key=value`, edited without disturbing the rest: yum's, zypper's and pacman's.

use std::ops::Range;

pub(crate) struct Sections {
    lines: Vec<String>,
    /// What goes between a new key and its value.
    equals: &'static str,
}

fn heading(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix('[')?.split_once(']')?.0)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

impl Sections {
    pub fn new(text: &str, equals: &'static str) -> Self {
        Self { lines: text.lines().map(String::from).collect(), equals }
    }

    pub fn text(&self) -> String {
        super::joined(&self.lines)
    }

    pub fn names(&self) -> Vec<&str> {
        self.lines.iter().filter_map(|line| heading(line)).collect()
    }

    /// The lines after a section's heading, up to the next.
    fn body(&self, section: &str) -> Option<Range<usize>> {
        let start = self.lines.iter().position(|line| heading(line) == Some(section))? + 1;
        Some(start..start + self.lines[start..].iter().take_while(|line| heading(line).is_none()).count())
    }

    /// Each key, with its lines. An indented line goes on with the value above, unless it starts with a key.
    fn entries(&self, section: &str) -> Vec<(&str, Range<usize>)> {
        let mut entries: Vec<(&str, Range<usize>)> = Vec::new();
        for at in self.body(section).unwrap_or_default() {
            let line = &self.lines[at];
            let key = line.split('=').next().unwrap_or_default().trim();
            let is_key = !key.contains([':', '/']) && (line.contains('=') || !line.starts_with([' ', '\t']));
            match entries.last_mut() {
                _ if is_comment(line) || key.is_empty() => {}
                Some((_, lines)) if !is_key => lines.end = at + 1,
                _ => entries.push((key, at..at + 1)),
            }
        }
        entries
    }

    pub fn settings(&self, section: &str) -> Vec<(String, String)> {
        let settings = self.entries(section).into_iter().map(|(key, lines)| {
            let lines = self.lines[lines].iter().filter(|line| !is_comment(line)).map(|line| line.trim());
            let text = lines.collect::<Vec<_>>().join("\n");
            (key.to_owned(), text.split_once('=').unwrap_or_default().1.trim().to_owned())
        });
        settings.collect()
    }

    /// Gives a key one line for each value, in place of those that it has. The section is added if need be.
    pub fn set(&mut self, section: &str, key: &str, values: &[String]) {
        if self.body(section).is_none() {
            self.lines.extend(self.lines.last().filter(|last| !last.is_empty()).map(|_| String::new()));
            self.lines.push(format!("[{section}]"));
        }
        let own = self.entries(section).into_iter().filter(|(name, _)| *name == key);
        let old: Vec<_> = own.map(|(_, lines)| lines).collect();
        let at = old.first().map_or_else(|| self.end_of_settings(section), |lines| lines.start);
        for lines in old.into_iter().rev() {
            self.lines.drain(lines);
        }
        let equals = self.equals;
        self.lines.splice(
            at..at,
            values.iter().map(|value| format!("{key}{equals}{}", value.replace('\n', "\n "))),
        );
    }

    fn end_of_settings(&self, section: &str) -> usize {
        self.entries(section)
            .last()
            .map_or(self.body(section).unwrap_or_default().start, |(_, lines)| lines.end)
    }

    /// The comments straight after a section's settings. Any others may be about the next section.
    fn own_comments(&self, section: &str) -> Range<usize> {
        let start = self.end_of_settings(section);
        start..start + self.lines[start..].iter().take_while(|line| is_comment(line)).count()
    }

    pub fn comments(&self, section: &str) -> Vec<String> {
        let lines = self.lines[self.own_comments(section)].iter();
        lines.map(|line| line.trim_start_matches(['#', ';', ' ']).to_owned()).collect()
    }

    pub fn set_comments(&mut self, section: &str, comments: &[String]) {
        let old = self.own_comments(section);
        self.lines.splice(old, comments.iter().map(|comment| format!("# {comment}")));
    }

    pub fn remove(&mut self, section: &str) {
        if let Some(body) = self.body(section) {
            let end = self.own_comments(section).end;
            let blank = self.lines[end..].iter().take_while(|line| line.is_empty()).count();
            self.lines.drain(body.start - 1..end + blank);
        }
    }
}
