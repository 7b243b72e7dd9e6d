//! Command lines that mean the same to every login shell: sh and its kin, csh and fish.

/// One word. Inside single quotes csh still acts on `!`, and fish on `\`.
fn quote(word: &str) -> String {
    let mut quoted = String::from("'");
    for character in word.chars() {
        match character {
            '\'' | '\\' | '!' => quoted.extend(['\'', '\\', character, '\'']),
            plain => quoted.push(plain),
        }
    }
    quoted + "'"
}

/// Has `/bin/sh` run `script`, with `arguments` as `$1` and on.
pub(super) fn run_script<'a>(script: &str, arguments: impl IntoIterator<Item = &'a str>) -> String {
    let arguments: String = arguments.into_iter().map(|word| format!(" {}", quote(word))).collect();
    format!("exec /bin/sh -c {} brine{arguments}", quote(&one_line(script)))
}

fn one_line(script: &str) -> String {
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let opens_block = |line: &str| [" {", " do", " then"].iter().any(|word| line.ends_with(word));
    lines.flat_map(|line| [line, if opens_block(line) { " " } else { "; " }]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_reach_the_script_untouched() {
        let words = ["it's", "a\\'b\\", "!! $HOME `id` \"я\"", "", "two\nlines"];
        let line = run_script("# prints\nfor word; do\n  printf '%s|' \"$word\"\ndone\n", words);
        let output = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
