//! A command's text, as a program and its arguments.

use super::options::given;
use crate::arguments::FromValue;
use crate::error::{Error, Result, error};
use crate::system::machine::is_windows;
use crate::system::process::{Command, is_powershell};
use crate::value::Value;

/// A command from its text, or from a list that is already split into words.
pub(crate) fn parse(command: &Value, through_shell: bool, shell: &Option<String>) -> Result<Command> {
    // As in Salt, PowerShell reads the command whenever it is named on Windows.
    let to_powershell = is_windows() && given(shell).is_some_and(is_powershell);
    let words = match command {
        _ if to_powershell => {
            return Ok(Command::shell(Vec::<String>::from_value(command.clone())?.join(" ")));
        }
        // The words stay words, but a missing program is the shell's status 127, as in Salt.
        Value::List(words) if through_shell && !words.is_empty() && !is_windows() => {
            let words = Vec::<String>::from_value(command.clone())?;
            return Ok(Command::new("/bin/sh").args(["-c", r#"exec "$0" "$@""#]).args(words));
        }
        Value::List(_) => Vec::from_value(command.clone())?,
        _ if through_shell => return Ok(Command::shell(String::from_value(command.clone())?)),
        Value::Str(line) if is_windows() && !line.trim().is_empty() => return Ok(windows_line(line.trim())),
        _ => split_words(&String::from_value(command.clone())?)?,
    };
    let (program, arguments) =
        words.split_first().ok_or_else(|| error!("the command is empty").hint("name a program"))?;
    Ok(Command::new(program).args(arguments))
}

/// A Windows program splits its own arguments, so only its name is taken off the line.
fn windows_line(line: &str) -> Command {
    let split = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => line.split_once(char::is_whitespace),
    };
    let (program, rest) = split.unwrap_or((line, ""));
    Command::new(program).raw_arg(rest.trim_start())
}

/// As Python's `shlex.split`, which unlike a shell knows no comments. On Windows a backslash is only itself.
pub(crate) fn split_words(text: &str) -> Result<Vec<String>> {
    if is_windows() {
        return split_at_spaces(text);
    }
    // No word that reaches a program can hold a NUL, so it can stand in for `#` meanwhile.
    let words = Some(text)
        .filter(|text| !text.contains('\0'))
        .and_then(|text| shlex::split(&text.replace('#', "\0")));
    Ok(words.ok_or_else(open_quote)?.iter().map(|word| word.replace('\0', "#")).collect())
}

fn split_at_spaces(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in text.chars() {
        match (quote, letter) {
            (None, '"' | '\'') => (quote, _) = (Some(letter), word.get_or_insert_default()),
            (None, _) if letter.is_whitespace() => words.extend(word.take()),
            (Some(open), _) if open == letter => quote = None,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(open_quote()) } else { Ok(words) }
}

fn open_quote() -> Error {
    error!("the text cannot be split into words").hint("close its quotes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_starts_no_comment() {
        assert_eq!(split_words(r#"grep -v #x "a b" '#'"#).unwrap(), ["grep", "-v", "#x", "a b", "#"]);
        assert!(split_words("echo 'open").is_err());
    }
}
