//! Files that sops has encrypted, read through the `sops` program.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::error::{OrFail, Place, Result, error};
use crate::memo::Memo;
use crate::secrets::{self, stand_in};
use crate::value::{Map, Value, json};
use crate::yaml::{self, Document};

const MARK: &str = "ENC[AES256_GCM,data:";

/// What each text has decrypted to in this run.
#[derive(Default)]
pub(super) struct Sops(Memo<[u8; 32], Result<Option<Arc<Opened>>>>);

pub(super) enum Opened {
    /// With the lines of the encrypted file.
    Data(Document),
    /// sops encrypts a file whole if it does not know the ending, as with `.sls`.
    Text(String),
}

impl Sops {
    /// `None` for a text that sops has not encrypted.
    pub fn open(&self, text: &str, file: &str) -> Result<Option<Arc<Opened>>> {
        if !text.contains(MARK) {
            return Ok(None);
        }
        let opened = self.0.get(Sha256::digest(text).into(), || Ok(open(text, file)?.map(Arc::new)));
        opened.map_err(|error| error.at(Place::new(file, 0)))
    }
}

fn open(text: &str, file: &str) -> Result<Option<Opened>> {
    let is_json = text.trim_start().starts_with("{\n") || text.trim_start().starts_with("{\r");
    let parsed = match is_json {
        true => json::loads(text).map(|value| Document { value, ..Document::default() }),
        false => yaml::load_ordered(text, file),
    };
    let mut sealed = match parsed {
        Ok(sealed) => sealed,
        // As after a merge with conflicts. Anything else is a template that only mentions the mark.
        Err(cause)
            if text.lines().any(|line| line.trim_start().trim_start_matches('"').starts_with("sops")) =>
        {
            return Err(cause
                .during("a file of sops")
                .hint_instead("restore it, and change it only with `sops edit`"));
        }
        Err(_) => return Ok(None),
    };
    let Value::Map(entries) = &mut sealed.value else { return Ok(None) };
    if entries.take("sops").is_none() {
        let lacking =
            error!("it holds values that sops has encrypted, but not the key `sops` that opens them");
        return if is_sealed(&sealed.value) { Err(lacking.hint("restore the whole file")) } else { Ok(None) };
    }
    let is_whole = is_json && entries.len() == 1 && entries.contains_key("data") && !file.ends_with(".json");
    let format = if is_whole {
        "binary"
    } else if is_json {
        "json"
    } else {
        "yaml"
    };
    if stand_in::is_on() {
        if is_whole {
            stand_in::note_hidden_keys();
            return Ok(Some(Opened::Text(String::new())));
        }
        put_placeholders(&mut sealed.value);
        return Ok(Some(Opened::Data(sealed)));
    }
    let plain = decrypt(text, format)?;
    let value = match format {
        "binary" => return Ok(Some(Opened::Text(plain))),
        "json" => json::loads(&plain),
        _ => yaml::load_ordered(&plain, file).map(|document| document.value),
    };
    // The parser's message might quote a secret.
    let value =
        value.map_err(|_| error!("what sops gave is not {format}").hint("look at it with `sops edit`"))?;
    learn_sealed(&sealed.value, &value);
    Ok(Some(Opened::Data(Document { value, lines: sealed.lines })))
}

fn is_sealed(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with(MARK),
        Value::List(items) => items.iter().any(is_sealed),
        Value::Map(entries) => entries.values().any(is_sealed),
        _ => false,
    }
}

/// What was left unencrypted is no secret, and nor are the names of other files.
fn learn_sealed(sealed: &Value, plain: &Value) {
    match (sealed, plain) {
        (Value::Map(sealed), Value::Map(plain)) => {
            for (key, plain) in plain.iter().filter(|(key, _)| key.as_str() != Some("include")) {
                sealed
                    .get(key)
                    .map_or_else(|| secrets::learn_decrypted(plain), |sealed| learn_sealed(sealed, plain));
            }
        }
        (Value::List(sealed), Value::List(plain)) if sealed.len() == plain.len() => {
            sealed.iter().zip(plain).for_each(|(sealed, plain)| learn_sealed(sealed, plain))
        }
        _ if is_sealed(sealed) => secrets::learn_decrypted(plain),
        _ => {}
    }
}

fn put_placeholders(value: &mut Value) {
    match value {
        Value::Str(text) if text.starts_with(MARK) => {
            *value = match text.rsplit_once("type:").map(|(_, kind)| kind) {
                Some("int]") => 1.into(),
                Some("float]") => 1.0.into(),
                Some("bool]") => true.into(),
                _ => stand_in::placeholder(),
            }
        }
        Value::List(items) => {
            items.retain(|item| item.as_str().is_none_or(|text| !text.ends_with("type:comment]")));
            items.iter_mut().for_each(put_placeholders)
        }
        Value::Map(entries) => {
            leave_out_includes(entries);
            entries.values_mut().for_each(put_placeholders)
        }
        _ => {}
    }
}

fn leave_out_includes(entries: &mut Map) {
    if entries.get("include").is_some_and(is_sealed) {
        entries.take("include");
        stand_in::note_hidden_keys();
    }
}

fn decrypt(text: &str, format: &str) -> Result<String> {
    // The file may come from git. Its copy is as encrypted as it is.
    let failed = || "cannot write a copy for sops";
    let mut copy = tempfile::NamedTempFile::new().or_fail(failed)?;
    copy.write_all(text.as_bytes()).or_fail(failed)?;
    let mut command = Command::new("sops");
    command.args(["--decrypt", "--input-type", format, "--output-type", format]).arg(copy.path());
    let output = command.stdin(Stdio::null()).output().map_err(|cause| {
        error!("cannot start sops: {cause}")
            .hint("install sops on the controller; `brine check --no-secrets` needs none")
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = Vec::from_iter(said.split_whitespace().filter(|word| *word != "|")).join(" ");
        return Err(
            error!("sops cannot decrypt it: {said}").hint("give sops a key, as with SOPS_AGE_KEY_FILE")
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_start_matches('\u{feff}').to_owned())
}
