//! `x509.*`: keys, certificates, requests and revocation lists, with the arguments of Salt's `x509_v2`.

mod asn1;
#[cfg(feature = "controller")]
mod authority;
mod bundle;
mod certificate;
mod encoding;
mod extensions;
mod functions;
mod issue;
mod key;
mod material;
mod name;
mod place;
mod private_key;
mod request;
mod revocation;

use crate::contract::{Family, StateEntry, undoable};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::Value;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, encoding::FUNCTIONS],
    runs_commands: false,
    has_signed: Some(has_signed),
    #[cfg(feature = "controller")]
    on_controller: Some(authority::answer),
    ..Family::DEFAULT
};

/// Whether a bare signature is that of a public key, with the digest that suits its curve.
fn has_signed(host: &Reader, key: &Value, content: &[u8], signature: &[u8]) -> Result<bool> {
    let key = material::Material(host).public_key(key, None)?;
    let digest = match key.kind() {
        ("rsa", _) => {
            return Err(
                error!("brine does not check bare signatures of RSA keys").hint("use gpg, EC or Ed25519")
            );
        }
        (_, Some(384)) => "sha384",
        (_, Some(521)) => "sha512",
        _ => "sha256",
    };
    Ok(key.verifies(content, key::Digest::named(digest).ok(), signature))
}

static STATES: &[StateEntry] = &[
    undoable::<certificate::Managed>("x509.certificate_managed"),
    undoable::<revocation::Managed>("x509.crl_managed"),
    undoable::<request::Managed>("x509.csr_managed"),
    undoable::<place::Pem>("x509.pem_managed"),
    undoable::<private_key::Managed>("x509.private_key_managed"),
];

/// The first line is an extension's name. The rest is its value, a name, and a file.
#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    let (extension, rest) = text.split_once('\n').unwrap_or_default();
    let given = crate::yaml::command_line_value(rest);
    let _ = (name::distinguished(&given), name::general_of(&given));
    let arguments = crate::value::map! { extension => given };
    let _ = extensions::build(&arguments, u8::MAX, &extensions::Context::default());
    let _ = (bundle::Chain::decode(rest.as_bytes(), None), bundle::StoredKey::decode(rest.as_bytes(), None));
}
