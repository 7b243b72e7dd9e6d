//! `test.*`: is the host there, and what do its arguments look like?

use std::time::Duration;

use super::functions;
use crate::error::Error;
use crate::grains::SALT_VERSION;
use crate::protocol::Returned;
use crate::value::{Map, Value, map};

functions! {
    /// Returns `True`, which shows that the host can be reached and can run the helper.
    "test.ping" Ping {} => |_, _, _| Ok(true);

    /// Returns `True`.
    "test.true" True {} => |_, _, _| Ok(true);

    /// Returns `False`.
    "test.false" False {} => |_, _, _| Ok(false);

    /// Returns its argument.
    "test.echo" Echo {
        /// Any value.
        text: Value,
    } => |echo, _, _| Ok(echo.text);

    /// Returns its argument, to try out an output format.
    "test.outputter" Outputter {
        /// Any value.
        data: Value,
    } => |given, _, _| Ok(given.data);

    /// Returns its arguments, as `args` and `kwargs`.
    "test.arg" Arg {
        /// Any values.
        * args,
        /// Any named values.
        .. kwargs,
    } => |given, _, _| Ok(map! { "args" => given.args, "kwargs" => given.kwargs });

    /// Returns its named arguments.
    "test.kwarg" Kwarg {
        /// Any named values.
        .. kwargs,
    } => |given, _, _| Ok(given.kwargs);

    /// Returns the Python type of each argument.
    "test.arg_type" ArgType {
        /// Any values.
        * args,
        /// Any named values.
        .. kwargs,
    } => |given, _, _| {
        let kwargs: Map = given.kwargs.iter().map(|(name, value)| (name, python_type(value))).collect();
        Ok(map! { "args" => given.args.iter().map(python_type).collect::<Value>(), "kwargs" => kwargs })
    };

    /// Waits, and returns `True`.
    "test.sleep" Sleep {
        /// Seconds.
        length: Duration,
    } => |sleep, _, _| {
        std::thread::sleep(sleep.length);
        Ok(true)
    };

    /// Waits for a random time, and returns `True`.
    "test.rand_sleep" RandSleep {
        /// The most seconds to wait.
        max: u32 = 60_u32,
    } => |sleep, _, _| {
        std::thread::sleep(Duration::from_secs(fastrand::u32(..=sleep.max).into()));
        Ok(true)
    };

    /// The version of Salt that brine stands in for.
    "test.version" Version {} => |_, _, _| Ok(SALT_VERSION);

    /// Returns `True`, but counts as a failure unless `code` is 0.
    "test.retcode" Retcode {
        /// The status to pretend.
        code: i64 = 42,
    } => |given, _, _| Ok(Returned { value: true.into(), succeeded: given.code == 0 });

    /// Fails with a message.
    "test.exception" Exception {
        /// The message.
        message: String = "Test Exception",
    } => |given, _, _| Err::<(), _>(Error::new(given.message));

    /// Fails unless its argument is true.
    "test.assertion" Assertion {
        /// Any value.
        assertion: Value,
    } => |given, _, _| given.assertion.is_truthy().then_some(()).ok_or_else(|| Error::new("the assertion is false"));

    /// The name of Salt's module that would serve `pkg`, `service` and the like on this host.
    "test.provider" Provider {
        /// The virtual name, such as `pkg`.
        module: String,
    } => |given, _, run| Ok(provider(&given.module, &run.grains()).to_owned());
}

fn python_type(value: &Value) -> String {
    let name = match value {
        Value::None => "NoneType",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Float(_) => "float",
        Value::Str(_) => "str",
        Value::Bytes(_) => "bytes",
        Value::List(_) => "list",
        Value::Map(_) => "dict",
    };
    format!("<class '{name}'>")
}

fn provider<'a>(module: &'a str, grains: &Map) -> &'a str {
    match (module, grains.text("os_family").unwrap_or_default()) {
        ("pkg", "Debian") => "aptpkg",
        ("pkg", "RedHat") => "yumpkg",
        ("pkg", "Suse") => "zypperpkg",
        ("pkg", "Alpine") => "apkpkg",
        ("pkg", "Arch") => "pacmanpkg",
        ("service", _) if grains.text("init") == Some("systemd") => "systemd_service",
        ("service", "Debian") => "debian_service",
        ("service", "RedHat") => "rh_service",
        ("service", _) => "linux_service",
        ("user", _) => "useradd",
        ("group", _) => "groupadd",
        ("shadow", _) => "linux_shadow",
        ("sysctl", _) => "linux_sysctl",
        ("cmd", _) => "cmdmod",
        _ if super::all().any(|entry| entry.name.split('.').next() == Some(module)) => module,
        _ => "",
    }
}
