//! `vault.*`: secrets of Vault's key-value engine, which the controller reads.

use super::{Entry, Function, closed};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::secrets::stand_in;
use crate::value::{Value, map};

pub(super) const FUNCTIONS: &[Entry] =
    &[closed::<Read>("vault.read"), closed::<ReadSecret>("vault.read_secret")];

arguments! {
    /// Gives a secret, or one of its fields.
    struct ReadSecret {
        /// The secret's path, starting with its engine.
        path: String,
        /// The field.
        key: Option<String>,
        /// `default` is given if there is no such secret or field. It does not hide a Vault that fails.
        .. options,
    }
    lacks: metadata, version
}

impl Function for ReadSecret {
    fn call(mut self, renderer: &Renderer) -> Result<Value> {
        if stand_in::is_on() && self.key.is_some() {
            return Ok(stand_in::placeholder());
        }
        let secret = renderer.tree.config.vault()?.read(&self.path)?;
        let found = match &self.key {
            Some(key) => secret.and_then(|mut secret| secret.take(key)),
            None => secret.map(Value::from),
        };
        found.or_else(|| self.options.take("default")).ok_or_else(|| {
            let field = self.key.map(|key| format!(" with a field '{key}'")).unwrap_or_default();
            error!("Vault has no secret at {}{field}", self.path).hint("check the path, or give a `default`")
        })
    }
}

arguments! {
    /// Gives a secret under the key `data`, or None if there is none.
    struct Read {
        /// The secret's path, starting with its engine.
        path: String,
    }
}

impl Function for Read {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(renderer.tree.config.vault()?.read(&self.path)?.map(|secret| map! { "data" => secret }).into())
    }
}
