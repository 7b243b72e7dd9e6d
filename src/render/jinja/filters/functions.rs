//! Salt's filters that do what an execution function does.

use super::Table;
use crate::error::{OrFail, Result};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::Object;

macro_rules! calls {
    ($function:literal) => {
        |machine, it, args| call(machine, $function, it, args)
    };
}

pub(super) const FILTERS: Table = &[
    ("base64_decode", calls!("hashutil.base64_b64decode")),
    ("base64_encode", |machine, it, args| call_with_text(machine, "hashutil.base64_b64encode", it, args)),
    ("hmac", calls!("hashutil.hmac_signature")),
    ("hmac_compute", calls!("hashutil.hmac_compute")),
    ("http_query", calls!("http.query")),
    ("md5", |machine, it, args| args.none().and_then(|()| digest(machine, it, "md5"))),
    ("rand_str", random_hash),
    ("random_hash", random_hash),
    ("random_sample", calls!("random.sample")),
    ("random_shuffle", calls!("random.shuffle")),
    ("sha1", |machine, it, args| args.none().and_then(|()| digest(machine, it, "sha1"))),
    ("sha256", |machine, it, args| args.none().and_then(|()| digest(machine, it, "sha256"))),
    ("sha512", |machine, it, args| args.none().and_then(|()| digest(machine, it, "sha512"))),
    ("which", calls!("cmd.which")),
];

fn call(machine: &Machine, function: &str, first: &Object, mut args: Args) -> Result<Object> {
    args.positional.insert(0, first.clone());
    machine.call_function(function, args)
}

/// A function would take `None` or a number for the text that spells it.
fn call_with_text(machine: &Machine, function: &str, first: &Object, args: Args) -> Result<Object> {
    first.binary().and_then(|_| call(machine, function, first, args))
}

fn digest(machine: &Machine, value: &Object, algorithm: &str) -> Result<Object> {
    call_with_text(machine, "hashutil.digest", value, Args::of([algorithm.into()]))
}

fn random_hash(machine: &Machine, largest: &Object, args: Args) -> Result<Object> {
    let [algorithm] = args.bind(["hash_type"])?;
    let random = getrandom::u64().or_fail(|| "cannot get a random number")?;
    let number = random % (largest.int()?.unsigned_abs() + 1);
    digest(machine, &number.to_string().into(), algorithm.text_or("md5")?)
}
