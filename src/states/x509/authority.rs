//! The controller's part. It signs what the state says as it was compiled here, and takes only a public key from the host.

use x509_cert::der::Decode;
use x509_cert::ext::Extension;

use super::bundle::{Chain, Pkcs12};
use super::functions::SIGN_HERE;
use super::issue::{Issued, Order, bytes_of, under_policy};
use super::key::PublicKey;
use super::material::{Files, Material, path_in};
use super::{extensions, request};
use crate::arguments::{Call, FromValue};
use crate::contract::Controller;
use crate::error::{OrFail, Result, error};
use crate::protocol::Step;
use crate::value::{Map, Value, map};

const POLICIES: &str = "x509_signing_policies";

/// With a policy that has the key, these are its alone.
const OF_SIGNER: [&str; 5] =
    ["signing_private_key", "signing_private_key_passphrase", "signing_cert", "copypath", "append_certs"];

struct Own<'a>(&'a dyn Controller);

impl Files for Own<'_> {
    fn file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(path)
    }
}

/// Gives the certificate, or `{policy}` if the policy has no key, so that the host signs with its own.
pub(super) fn answer(controller: &dyn Controller, step: &Step, asked: &Value) -> Result<Value> {
    let (name, server) = (step.arguments.given("signing_policy"), step.arguments.text("ca_server"));
    let name =
        name.ok_or_else(|| error!("`ca_server` needs a `signing_policy`").hint("name one"))?.to_string();
    let (mut policy, holder) = find_policy(controller, &name, server)?;
    if let Some(target) = policy.take("minions").map(|target| target.to_string())
        && !controller.is_among(&target)?
    {
        return Err(error!("the signing policy '{name}' is not for this host").hint("see its `minions`"));
    }
    let Some(key) = policy.given("signing_private_key").cloned() else {
        if server.is_some() {
            return Err(error!("the signing policy '{name}' has no `signing_private_key`").hint("add it"));
        }
        return Ok(map! { "arguments" => under_policy(step.arguments.clone(), &policy) }.into());
    };
    let mut arguments = step.arguments.clone();
    arguments.retain(|key, _| {
        key.as_str().is_none_or(|key| {
            !OF_SIGNER.contains(&key) && !key.starts_with("private_key") && !key.starts_with("pkcs12")
        })
    });
    let arguments = under_policy(arguments, &policy);
    let requested = vouched_extensions(&arguments, bytes_of(asked.get("requested")), controller)?;
    let (subject_key, is_real) =
        (PublicKey(bytes_of(asked.get("key")).to_vec()), asked.get("is_real").is_some_and(Value::is_truthy));
    // A path in pillar is one of the host whose pillar it is. One in the configuration is the CA's if it is not here.
    let on_host = path_in(&key).filter(|path| !path.starts_with("salt://"));
    let is_missing = |path: &&str| controller.read(path).is_ok_and(|content| content.is_none());
    if let Some(host) = on_host.and(holder).or(server.filter(|_| on_host.as_ref().is_some_and(is_missing))) {
        let order = [
            arguments.into(),
            Value::Bytes(subject_key.0),
            Value::Bytes(extensions::encode(&requested)?),
            is_real.into(),
        ];
        return controller.call_on(host, SIGN_HERE, Call::positional(order));
    }
    let order =
        Order { arguments: &arguments, subject_key: Some(&subject_key), requested: &requested, is_real };
    let issued = order
        .issue(Material(&Own(controller)))
        .map_err(|cause| cause.of_kind(Default::default()).during("on the controller"))?;
    keep_copy(&issued)?;
    issued.to_value()
}

/// Also gives the host in whose pillar it is.
fn find_policy<'a>(
    controller: &'a dyn Controller,
    name: &str,
    server: Option<&'a str>,
) -> Result<(Map, Option<&'a str>)> {
    let host = server.unwrap_or(controller.host_id());
    let (found, holder) = match controller.setting(POLICIES).and_then(|all| all.get(name).cloned()) {
        Some(policy) => (Some(policy), None),
        None => {
            (controller.pillar_of(host)?.get(POLICIES).and_then(|all| all.get(name).cloned()), Some(host))
        }
    };
    let found = found.ok_or_else(|| {
        error!("there is no signing policy '{name}'")
            .hint(format!("put it under `{POLICIES}`, in the configuration or in the pillar of {host}"))
    })?;
    Ok((Vec::<Map>::from_value(found)?.into_iter().flatten().collect(), holder))
}

/// A request that is written in the state may ask for extensions. One from the host's disk could ask for any name.
fn vouched_extensions(
    arguments: &Map,
    from_host: &[u8],
    controller: &dyn Controller,
) -> Result<Vec<Extension>> {
    if let Some(written) = arguments.given("csr").filter(|given| path_in(given).is_none()) {
        return request::extensions_of(&Material(&Own(controller)).request(written)?);
    }
    let requested = Vec::<Extension>::from_der(from_host).unwrap_or_default();
    match requested.iter().find(|own| !request::is_settled(arguments, own)).map(extensions::name_of) {
        Some(name) => Err(error!(
            "the host's signing request asks for `{name}`, which neither the state nor its policy gives"
        )
        .hint("give it in the state; a host cannot choose what its certificate says")),
        None => Ok(Vec::new()),
    }
}

fn keep_copy(issued: &Issued) -> Result<()> {
    let Some(path) = &issued.copy else { return Ok(()) };
    let text = Chain::encode(std::slice::from_ref(&issued.certificate), "pem", None, &Pkcs12::default())?;
    std::fs::write(path, text).or_fail(|| format!("cannot write {path} on the controller"))
}
