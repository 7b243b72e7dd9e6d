//! `KnownHostsCommand`: a program that prints lines for `known_hosts`.

use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use russh::keys::{HashAlg, PublicKey};
use serde::{Deserialize, Serialize};

use super::remote::excerpt;
use super::target::Target;
use crate::error::{OrFail, Result, error};

pub(super) const KEYWORD: &str = "KnownHostsCommand";
/// The tokens that are known only once the host has shown its key.
const LATE: [char; 5] = ['H', 'I', 'K', 'f', 't'];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KeyCommand {
    program: String,
    arguments: Vec<Vec<Piece>>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Token(char),
}

impl KeyCommand {
    pub fn of(target: &Target) -> Result<Option<Self>> {
        let Some(setting) =
            target.options.first(KEYWORD).filter(|it| !it.word().eq_ignore_ascii_case("none"))
        else {
            return Ok(None);
        };
        // Refuses a name that the program could take for an option.
        target.expand_command(setting, "")?;
        let pieces = |word: &String| {
            let (mut pieces, mut text, mut letters) = (Vec::new(), String::new(), word.chars());
            while let Some(letter) = letters.next() {
                match (letter == '%').then(|| letters.next()).flatten() {
                    Some(token) if LATE.contains(&token) => {
                        let before = target.path(setting, &std::mem::take(&mut text))?;
                        pieces.extend([Piece::Text(before.into()), Piece::Token(token)]);
                    }
                    token => text.extend([letter].into_iter().chain(token)),
                }
            }
            pieces.push(Piece::Text(target.path(setting, &text)?.into()));
            Ok(pieces)
        };
        let arguments = setting.words.iter().skip(1).map(pieces).collect::<Result<_>>()?;
        Ok(Some(Self { program: setting.word().into(), arguments }))
    }

    /// As in ssh, it runs once without a key, to learn which kinds to ask for, and once with the key to be judged.
    pub fn run(&self, name: &str, key: Option<&PublicKey>) -> Result<String> {
        let fill = |piece: &Piece| match (piece, key) {
            (Piece::Text(text), _) => text.clone(),
            (Piece::Token('H'), _) => name.into(),
            (Piece::Token('I'), _) => if key.is_some() { "HOSTNAME" } else { "ORDER" }.into(),
            (_, None) => "NONE".into(),
            (Piece::Token('K'), Some(key)) => BASE64.encode(key.to_bytes().unwrap_or_default()),
            (Piece::Token('f'), Some(key)) => key.fingerprint(HashAlg::Sha256).to_string(),
            (_, Some(key)) => key.algorithm().to_string(),
        };
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(|word| word.iter().map(fill).collect::<String>()));
        let output = tokio::task::block_in_place(|| command.stdin(Stdio::null()).output());
        let output = output.or_fail(|| format!("cannot run the {KEYWORD} {}", self.program))?;
        if !output.status.success() {
            return Err(error!("the {KEYWORD} failed ({}): {}", output.status, excerpt(&output.stderr))
                .hint(format!("mend it, or put {KEYWORD}=none in `ssh_options`")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
