//! Decrypts PGP blocks with the `gpg` program.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use camino::Utf8PathBuf;

use crate::error::{Error, OrFail, Result, error};
use crate::secrets::{self, stand_in};
use crate::sync::locked;
use crate::tree::Config;
use crate::value::Value;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// What each block has decrypted to in this run.
#[derive(Default)]
pub(super) struct Keyring {
    blocks: Mutex<HashMap<String, Result<Vec<u8>>>>,
}

impl Keyring {
    /// Replaces every block in the strings of `value`. On failure `path` holds the keys that lead to the block.
    pub fn decrypt_all(&self, config: &Config, value: &mut Value, path: &mut Vec<Value>) -> Result<()> {
        let mut descend = |step: Value, inner: &mut Value| {
            path.push(step);
            self.decrypt_all(config, inner, path)?;
            path.pop();
            Ok(())
        };
        match value {
            Value::Map(entries) => {
                entries.iter_mut().try_for_each(|(key, inner)| descend(key.clone(), inner))
            }
            Value::List(items) => {
                items.iter_mut().enumerate().try_for_each(|(at, item)| descend(at.into(), item))
            }
            Value::Str(text) if text.contains(BEGIN) => {
                *value = self.decrypt_text(config, text)?;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn decrypt_text(&self, config: &Config, mut text: &str) -> Result<Value> {
        let mut plain = Vec::new();
        while let Some((before, rest)) = text.split_once(BEGIN) {
            let (body, after) = rest.split_once(END).ok_or_else(|| {
                error!("a PGP message has no end").hint(format!("paste all of it, down to {END}"))
            })?;
            plain.extend(before.as_bytes());
            // People put a block on one line by spelling its line ends out.
            let block = format!("{BEGIN}{}{END}\n", body.replace("\\n", "\n"));
            // The lock is held throughout, so that hosts that want one block do not each start gpg.
            let mut blocks = locked(&self.blocks);
            plain.extend(blocks.entry(block).or_insert_with_key(|block| run_gpg(config, block)).clone()?);
            text = after;
        }
        plain.extend(text.as_bytes());
        Ok(match String::from_utf8(plain) {
            Ok(text) => text.trim_end_matches('\n').into(),
            Err(binary) => {
                // Only the line end after the block goes: the last bytes of a binary secret are part of it.
                let mut bytes = binary.into_bytes();
                bytes.truncate(bytes.len() - (text.len() - text.trim_end_matches('\n').len()));
                Value::Bytes(bytes)
            }
        })
    }
}

/// `gpg_keydir`, or else `gpgkeys` beside the configuration if that exists, or else the operator's own keys.
fn key_directory(config: &Config) -> Result<Option<Utf8PathBuf>> {
    let chosen = config.setting::<Option<Utf8PathBuf>>("gpg_keydir")?;
    Ok(chosen
        .map(|path| config.dir().join(path))
        .or(Some(config.dir().join("gpgkeys")).filter(|dir| dir.is_dir())))
}

fn run_gpg(config: &Config, block: &str) -> Result<Vec<u8>> {
    if stand_in::is_on() {
        return Ok(stand_in::placeholder().to_string().into());
    }
    let mut command = Command::new("gpg");
    if let Some(directory) = key_directory(config)? {
        command.arg("--homedir").arg(directory);
    }
    command.args(["--batch", "--no-tty", "--quiet", "--status-fd", "2", "--decrypt"]);
    let mut gpg = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn())
        .map_err(|cause| error!("cannot start gpg: {cause}").hint("install GnuPG on the controller"))?;
    let input = gpg.stdin.take();
    let output = std::thread::scope(|threads| {
        // If gpg stops reading, what it then says is the better message.
        threads.spawn(|| input.map(|mut input| input.write_all(block.as_bytes())));
        gpg.wait_with_output()
    })
    .or_fail(|| "cannot run gpg")?;
    let report = String::from_utf8_lossy(&output.stderr);
    // The exit code also speaks of signatures, which may be by a key that this keyring lacks.
    if report.lines().any(|line| line == "[GNUPG:] DECRYPTION_OKAY") {
        secrets::learn_decrypted(&Value::Bytes(output.stdout.clone()));
        Ok(output.stdout)
    } else {
        Err(failure(&report))
    }
}

fn failure(report: &str) -> Error {
    let reasons: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("gpg: ")).collect();
    error!("gpg cannot decrypt a block: {}", reasons.join("; "))
        .hint("check that the block is whole and that its secret key is in `gpg_keydir`")
}
