//! A short way to declare a module of small functions.

/// Declares `FUNCTIONS`. Each item is a doc comment, a name, arguments as for `arguments!`, and a
/// closure-like body that takes them, the host and the run.
macro_rules! functions {
    ($(
        $(#[doc = $doc:literal])*
        $name:literal $(| $alias:literal)* $arguments:ident $fields:tt $(lacks($($lacked:ident),*))?
            => |$given:pat_param, $host:pat_param, $run:pat_param| $body:expr;
    )*) => {
        pub(in crate::functions) static FUNCTIONS: &[$crate::functions::Entry] = &[$(
            $crate::functions::entry::<$arguments>($name),
            $($crate::functions::entry::<$arguments>($alias),)*
        )*];

        $(
            $crate::arguments::arguments! {
                $(#[doc = $doc])*
                struct $arguments $fields
                $(lacks: $($lacked),*)?
            }

            impl $crate::functions::Function for $arguments {
                fn call(
                    self,
                    $host: &$crate::system::Writer,
                    $run: &dyn $crate::functions::Run,
                ) -> $crate::error::Result<$crate::protocol::Returned> {
                    let $given = self;
                    let outcome: $crate::error::Result<_> = $body;
                    outcome.map(Into::into)
                }
            }
        )*
    };
}
pub(crate) use functions;

/// As [`functions!`], for functions that need no host; the body takes only the arguments.
macro_rules! pure_functions {
    ($(
        $(#[doc = $doc:literal])*
        $name:literal $(| $alias:literal)* $arguments:ident $fields:tt => |$given:pat_param| $body:expr;
    )*) => {
        pub(in crate::functions) static FUNCTIONS: &[$crate::functions::Entry] = &[$(
            $crate::functions::pure_entry::<$arguments>($name),
            $($crate::functions::pure_entry::<$arguments>($alias),)*
        )*];

        $(
            $crate::arguments::arguments! {
                $(#[doc = $doc])*
                struct $arguments $fields
            }

            impl $crate::functions::PureFunction for $arguments {
                fn compute(self) -> $crate::error::Result<$crate::protocol::Returned> {
                    let $given = self;
                    let outcome: $crate::error::Result<_> = $body;
                    outcome.map(Into::into)
                }
            }
        )*
    };
}
pub(crate) use pure_functions;
