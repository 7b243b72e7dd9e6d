//! Colour, and the escaping that keeps a host's output from steering the terminal.

use console::{Color, Style};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Palette {
    pub coloured: bool,
}

impl Palette {
    /// Colour on a terminal, unless `NO_COLOR` is set. `forced` overrides both.
    pub fn choose(is_terminal: bool, forced: Option<bool>) -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self { coloured: forced.unwrap_or(is_terminal && !refused) }
    }

    /// `text` made printable, in colour.
    pub fn paint(self, colour: Color, text: &str) -> String {
        Style::new().fg(colour).force_styling(self.coloured).apply_to(printable(text)).to_string()
    }
}

/// Spells out every control character but newline and tab.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_from_a_host_stay_text() {
        assert_eq!(printable("я\u{1b}[2J\r\u{9b}\n"), "я\\u{1b}[2J\\r\\u{9b}\n");
    }
}
