//! What every execution function is: typed arguments, and a plain function that takes them.

use super::{ActingRun, Family, Platform};
use crate::arguments::{Call, Signature};
use crate::error::{Kind, Result};
use crate::protocol::Returned;
use crate::system::Writer;

/// Any value, or a [`Returned`] that also says whether the call has succeeded.
pub(crate) trait Reply: Into<Returned> {}

impl<T: Into<Returned>> Reply for T {}

/// For a function that in Salt says with `False` that it could not do its work, so that a template goes on.
pub(crate) fn true_or_false(done: Result<()>) -> Result<bool> {
    done.map(|()| true).map_err(|cause| cause.of_kind(Kind::MeansFalse))
}

/// A row of a family's table of functions.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "controller"), expect(dead_code, reason = "some facts are for the controller"))]
pub(crate) struct FunctionEntry {
    pub name: &'static str,
    pub signature: &'static Signature,
    /// The registry fills it in.
    pub family: &'static Family,
    pub body: Body,
    /// The parameter that holds the command line, if it runs one of the operator's.
    pub command: Option<&'static str>,
    pub reboots: bool,
    platform: Option<Platform>,
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    OnHost(fn(Call, &Writer, &dyn ActingRun) -> Result<Returned>),
    /// Its value depends on its arguments alone, so the controller works it out itself.
    Pure(fn(Call) -> Result<Returned>),
}

impl FunctionEntry {
    pub const fn new(name: &'static str, signature: &'static Signature, body: Body) -> Self {
        Self {
            name,
            signature,
            family: &Family::DEFAULT,
            body,
            command: None,
            reboots: false,
            platform: None,
        }
    }

    pub const fn on(self, platform: Platform) -> Self {
        Self { platform: Some(platform), ..self }
    }

    pub const fn running(self, parameter: &'static str) -> Self {
        Self { command: Some(parameter), ..self }
    }

    pub const fn rebooting(self) -> Self {
        Self { reboots: true, ..self }
    }

    pub fn of_family(self, family: &'static Family) -> Self {
        Self { family, ..self }
    }

    #[cfg(feature = "controller")]
    pub fn needs_host(&self) -> bool {
        matches!(self.body, Body::OnHost(_))
    }

    pub fn platform(&self) -> Platform {
        self.platform.unwrap_or(self.family.platform)
    }

    /// Calls it, unless it is not for this machine.
    pub fn call(&self, call: Call, host: &Writer, run: &dyn ActingRun) -> Result<Returned> {
        match self.body {
            Body::OnHost(body) => self.platform().admit(self.name).and_then(|()| body(call, host, run)),
            Body::Pure(body) => body(call),
        }
    }

    /// Salt gives a shell to the command of a job (the command line; any call from a salt-ssh template),
    /// and not to one that a module, a slot or a guard runs.
    #[cfg(feature = "controller")]
    pub fn mark_as_job(&self, call: &mut Call) {
        let position = self.signature.position("python_shell").filter(|_| self.command.is_some());
        let is_open = position.is_some_and(|position| call.positional.len() <= position);
        if is_open && call.named.given("python_shell").is_none() {
            call.named.set("python_shell", true);
        }
    }
}

/// Declares `FUNCTIONS`, a table for [`Family::functions`].
///
/// ```text
/// functions! {
///     /// What it does.
///     "module.name" | "module.alias" Arguments {
///         /// Fields are as for `arguments!`. Without the braces, `Arguments` is declared elsewhere.
///         name: String,
///     } lacks(root) => body(given, host, run).on(Platform::Both);
///
///     /// This one needs no host.
///     "module.join" Join { * parts, } => join(given) pure;
/// }
/// ```
///
/// `body` is a plain function. It takes those of `given`, `host` and `run` that it needs.
macro_rules! functions {
    ($(
        $(#[doc = $doc:literal])*
        $($name:literal)|+ $arguments:ident $({ $($fields:tt)* })? $(lacks($($lacked:ident),*))?
            => $body:ident $takes:tt $($pure:ident)? $(. $fact:ident $value:tt)*;
    )*) => {
        pub(crate) static FUNCTIONS: &[$crate::contract::FunctionEntry] =
            $crate::contract::functions!(@rows $([
                [$($name)+] $arguments [$($doc)*] [$($pure)?] $body $takes [$(. $fact $value)*]
            ])*);

        $($crate::contract::functions!(
            @declare [$($doc)*] $arguments $({ $($fields)* })? [$($($lacked)*)?]
        );)*
    };
    (@rows $([[$($name:literal)+] $arguments:ident $doc:tt $pure:tt $body:ident $takes:tt $facts:tt])*) => {
        &[$($($crate::contract::functions!(@row $name $arguments $doc $pure $body $takes $facts),)+)*]
    };
    (@row $name:literal $arguments:ident [$($doc:literal)*] $pure:tt $body:ident $takes:tt [$($facts:tt)*]) => {
        $crate::contract::FunctionEntry::new(
            $name,
            &<$arguments as $crate::arguments::Arguments>::SIGNATURE.described(concat!($($doc, "\n"),*)),
            $crate::contract::functions!(@body $arguments $pure $body $takes),
        ) $($facts)*
    };
    (@body $arguments:ident [pure] $body:ident (given)) => {
        $crate::contract::Body::Pure(|call| {
            $body(<$arguments as $crate::arguments::Arguments>::bind(call)?).map(Into::into)
        })
    };
    (@body $arguments:ident [] $body:ident ($($takes:ident),*)) => {
        $crate::contract::Body::OnHost(|call, _host, _run| {
            let _given = <$arguments as $crate::arguments::Arguments>::bind(call)?;
            $body($($crate::contract::functions!(@take $takes _given _host _run)),*).map(Into::into)
        })
    };
    (@take given $given:ident $host:ident $run:ident) => { $given };
    (@take host $given:ident $host:ident $run:ident) => { $host };
    (@take run $given:ident $host:ident $run:ident) => { $run };
    (@declare $doc:tt $arguments:ident []) => {};
    (@declare [$($doc:literal)*] $arguments:ident $fields:tt [$($lacked:ident)*]) => {
        $crate::arguments::arguments! { struct $arguments $fields lacks: $($lacked),* }
    };
}
pub(crate) use functions;
