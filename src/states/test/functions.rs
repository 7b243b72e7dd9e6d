//! `test.*`: is the host there, and what do its arguments look like?

use std::time::{Duration, Instant};

use crate::arguments::Call;
use crate::contract::ActingRun;
use crate::system::Writer;

use crate::contract::{Reply, Run, functions};
use crate::error::{Error, Result};
use crate::grains::SALT_VERSION;
use crate::protocol::Returned;
use crate::value::{Map, Value, map};

functions! {
    /// Returns `True`, which shows that the host can be reached and can run the helper.
    "test.ping" Ping {} => ping();

    /// Returns `True`.
    "test.true" True {} => always_true();

    /// Returns `False`.
    "test.false" False {} => always_false();

    /// Returns its argument.
    "test.echo" Echo {
        /// Any value.
        text: Value,
    } => echo(given);

    /// Returns its argument, to try out an output format.
    "test.outputter" Outputter {
        /// Any value.
        data: Value,
    } => outputter(given);

    /// Returns its arguments, as `args` and `kwargs`.
    "test.arg" Arg {
        /// Any values.
        * args,
        /// Any named values.
        .. kwargs,
    } => arg(given);

    /// Returns its named arguments.
    "test.kwarg" Kwarg {
        /// Any named values.
        .. kwargs,
    } => kwarg(given);

    /// Returns the Python type of each argument.
    "test.arg_type" ArgType {
        /// Any values.
        * args,
        /// Any named values.
        .. kwargs,
    } => arg_type(given);

    /// The Fibonacci number at a position, and the seconds that it took.
    "test.fib" Fibonacci {
        /// The position, up to 92.
        num: u32,
    } => fib(given);

    /// Collatz's sequence from a number down to 2, and the seconds that it took.
    "test.collatz" Collatz {
        /// The number.
        start: u32,
    } => collatz(given);

    /// Calls another function.
    "test.cross_test" Cross {
        /// Its name.
        func: String,
        /// Its arguments.
        args: Vec<Value>,
    } => cross_test(given, host, run);

    /// Waits, and returns `True`.
    "test.sleep" Sleep {
        /// Seconds.
        length: Duration,
    } => sleep(given);

    /// Waits for a random time, and returns `True`.
    "test.rand_sleep" RandSleep {
        /// The most seconds to wait.
        max: u32 = 60_u32,
    } => rand_sleep(given);

    /// The version of Salt that brine stands in for.
    "test.version" Version {} => version();

    /// Returns `True`, but counts as a failure unless `code` is 0.
    "test.retcode" Retcode {
        /// The status to pretend.
        code: i64 = 42,
    } => retcode(given);

    /// Fails with a message.
    "test.exception" Exception {
        /// The message.
        message: String = "Test Exception",
    } => exception(given);

    /// Fails unless its argument is true.
    "test.assertion" Assertion {
        /// Any value.
        assertion: Value,
    } => assertion(given);

    /// The name of Salt's module that would serve `pkg`, `service` and the like on this host.
    "test.provider" Provider {
        /// The virtual name, such as `pkg`.
        module: String,
    } => test_provider(given, run);
}

fn ping() -> Result<impl Reply> {
    Ok(true)
}

fn always_true() -> Result<impl Reply> {
    Ok(true)
}

fn always_false() -> Result<impl Reply> {
    Ok(false)
}

fn echo(echo: Echo) -> Result<impl Reply> {
    Ok(echo.text)
}

fn outputter(given: Outputter) -> Result<impl Reply> {
    Ok(given.data)
}

fn arg(given: Arg) -> Result<impl Reply> {
    Ok(map! { "args" => given.args, "kwargs" => given.kwargs })
}

fn kwarg(given: Kwarg) -> Result<impl Reply> {
    Ok(given.kwargs)
}

fn arg_type(given: ArgType) -> Result<impl Reply> {
    let kwargs: Map = given.kwargs.iter().map(|(name, value)| (name, python_type(value))).collect();
    Ok(map! { "args" => given.args.iter().map(python_type).collect::<Value>(), "kwargs" => kwargs })
}

fn fib(given: Fibonacci) -> Result<impl Reply> {
    let clock = Instant::now();
    let mut pairs = std::iter::successors(Some((1_i64, 0_i64)), |(before, last)| {
        Some((*last, last.checked_add(*before)?))
    });
    let (_, number) = pairs
        .nth(given.num as usize)
        .ok_or_else(|| Error::new("the number is too large").hint("ask for 92 at most"))?;
    Ok(vec![Value::from(number), clock.elapsed().as_secs_f64().into()])
}

fn collatz(given: Collatz) -> Result<impl Reply> {
    let clock = Instant::now();
    let next = |number: &u64| Some(if number.is_multiple_of(2) { number / 2 } else { number * 3 + 1 });
    let steps: Value =
        std::iter::successors(Some(u64::from(given.start)), next).take_while(|number| *number > 1).collect();
    Ok(vec![steps, clock.elapsed().as_secs_f64().into()])
}

fn cross_test(given: Cross, host: &Writer, run: &dyn ActingRun) -> Result<Returned> {
    run.call(host, &given.func, Call::positional(given.args))
}

fn sleep(sleep: Sleep) -> Result<impl Reply> {
    std::thread::sleep(sleep.length);
    Ok(true)
}

fn rand_sleep(sleep: RandSleep) -> Result<impl Reply> {
    std::thread::sleep(Duration::from_secs(fastrand::u32(..=sleep.max).into()));
    Ok(true)
}

fn version() -> Result<impl Reply> {
    Ok(SALT_VERSION)
}

fn retcode(given: Retcode) -> Result<impl Reply> {
    Ok(Returned { value: true.into(), succeeded: given.code == 0 })
}

fn exception(given: Exception) -> Result<impl Reply> {
    Err::<(), _>(Error::new(given.message))
}

fn assertion(given: Assertion) -> Result<impl Reply> {
    given.assertion.is_truthy().then_some(()).ok_or_else(|| Error::new("the assertion is false"))
}

fn test_provider(given: Provider, run: &dyn Run) -> Result<impl Reply> {
    Ok(provider(&given.module, &run.grains()).to_owned())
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
        _ if crate::states::all_functions().any(|entry| entry.name.split('.').next() == Some(module)) => {
            module
        }
        _ => "",
    }
}
