//! Arguments of states and functions, declared once for typing, validation and documentation.

mod from_value;
mod names;
mod non_empty;
mod signature;
mod supply;
mod umask;

use serde::{Deserialize, Serialize};

pub(crate) use from_value::FromValue;
pub(crate) use names::split_names;
pub(crate) use non_empty::NonEmpty;
pub(crate) use signature::{Parameter, Signature, parameter_name};
pub(crate) use supply::*;
pub(crate) use umask::Umask;

use crate::error::{Result, error};
use crate::value::{Map, Value};

/// Arguments as they were written, not yet typed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub positional: Vec<Value>,
    pub named: Map,
}

impl Call {
    pub fn positional<T: Into<Value>>(values: impl IntoIterator<Item = T>) -> Self {
        Self { positional: values.into_iter().map(Into::into).collect(), named: Map::new() }
    }

    pub fn named(named: Map) -> Self {
        Self { positional: Vec::new(), named }
    }

    /// The name and the value of a word such as `test=True`.
    #[cfg(feature = "controller")]
    pub fn split_named(word: &str) -> Option<(&str, &str)> {
        let is_name = |word: &str| {
            word.starts_with(|first: char| first.is_alphabetic() || first == '_')
                && word.chars().all(|character| character.is_alphanumeric() || "_.-".contains(character))
        };
        word.split_once('=').filter(|(name, value)| is_name(name) && !value.starts_with('='))
    }

    /// Takes the value of the next declared parameter, by position while there are any and then by name.
    pub fn take<T: FromValue>(&mut self, name: &str, default: Option<&dyn Fn() -> T>) -> Result<T> {
        match (self.take_untyped(name)?, default) {
            (None, Some(default)) => Ok(default()),
            (Some(Value::None), Some(default)) => T::from_none().map_or_else(|| Ok(default()), Ok),
            (None, None) => T::when_missing().ok_or_else(|| error!("`{name}` is required").hint("add it")),
            (Some(value), _) => T::from_value(value).map_err(|cause| cause.during(format_args!("`{name}`"))),
        }
    }

    fn take_untyped(&mut self, name: &str) -> Result<Option<Value>> {
        match (self.positional.is_empty(), self.named.take(name)) {
            (true, by_name) => Ok(by_name),
            (false, None) => Ok(Some(self.positional.remove(0))),
            (false, Some(_)) => {
                Err(error!("`{name}` is given twice").hint("give it by position or by name, not both"))
            }
        }
    }
}

/// A struct declared with [`arguments!`].
pub(crate) trait Arguments: Sized {
    const SIGNATURE: &'static Signature;

    /// Takes the declared arguments out of `call`, and leaves the others.
    fn take_from(call: &mut Call) -> Result<Self>;

    /// Types `call`, and returns the named arguments that nothing reads.
    fn bind_loosely(mut call: Call) -> Result<(Self, Map)> {
        Self::SIGNATURE.refuse_lacked(&mut call)?;
        let arguments = Self::take_from(&mut call)?;
        Ok((arguments, Self::SIGNATURE.leftovers(call)?))
    }

    /// Types `call`, and refuses arguments that are not declared.
    fn bind(mut call: Call) -> Result<Self> {
        Self::SIGNATURE.refuse_lacked(&mut call)?;
        let arguments = Self::take_from(&mut call)?;
        Self::SIGNATURE.refuse_leftovers(call)?;
        Ok(arguments)
    }
}

/// Declares typed arguments, in the order that Salt takes them by position.
///
/// ```text
/// arguments! {
///     /// What it does.
///     pub(crate) struct Example {
///         /// Required.
///         name: String,
///         /// May be left out.
///         user: Option<String>,
///         /// Has a default.
///         force: bool = false,
///         /// All the fields of another such struct, in this place.
///         server: ..Server,
///         /// Python's `*args`.
///         * rest,
///         /// Python's `**kwargs`.
///         .. others,
///     }
///     lacks: attrs, selinux
/// }
/// ```
macro_rules! arguments {
    (
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident { $($fields:tt)* }
        $(lacks: $($lacked:ident),* $(,)?)?
    ) => {
        $crate::arguments::arguments! {
            @fields [$($doc)*] $visibility $name [$($($lacked)*)?] [] [] [] $($fields)*
        }
    };
    (
        @fields $doc:tt $visibility:vis $name:ident $lacks:tt [] [] []
        $($(#[doc = $field_doc:literal])* $field:ident: $(.. $group:ident)? $($type:ty $(= $default:expr)?)?,)*
    ) => {
        $crate::arguments::arguments! {
            @emit $doc $visibility $name $lacks
            [$([$($field_doc)*] $field: $(.. $group)? $($type $(= $default)?)?,)*] [] []
        }
    };
    (
        @fields $doc:tt $visibility:vis $name:ident $lacks:tt [$($done:tt)*] $rest:tt $others:tt
        $(#[doc = $field_doc:literal])* $field:ident: $(.. $group:ident)? $($type:ty $(= $default:expr)?)?,
        $($tail:tt)*
    ) => {
        $crate::arguments::arguments! {
            @fields $doc $visibility $name $lacks
            [$($done)* [$($field_doc)*] $field: $(.. $group)? $($type $(= $default)?)?,] $rest $others $($tail)*
        }
    };
    (
        @fields $doc:tt $visibility:vis $name:ident $lacks:tt $done:tt [] []
        $(#[doc = $field_doc:literal])* * $rest:ident, $($tail:tt)*
    ) => {
        $crate::arguments::arguments! {
            @fields $doc $visibility $name $lacks $done [[$($field_doc)*] $rest] [] $($tail)*
        }
    };
    (
        @fields $doc:tt $visibility:vis $name:ident $lacks:tt $done:tt $rest:tt []
        $(#[doc = $field_doc:literal])* .. $others:ident,
    ) => {
        $crate::arguments::arguments! { @emit $doc $visibility $name $lacks $done $rest [[$($field_doc)*] $others] }
    };
    (@fields $doc:tt $visibility:vis $name:ident $lacks:tt $done:tt $rest:tt $others:tt) => {
        $crate::arguments::arguments! { @emit $doc $visibility $name $lacks $done $rest $others }
    };
    (
        @emit [$($doc:literal)*] $visibility:vis $name:ident [$($lacked:ident)*]
        [$([$($field_doc:literal)*] $field:ident: $(.. $group:ident)? $($type:ty $(= $default:expr)?)?,)*]
        [$([$($rest_doc:literal)*] $rest:ident)?]
        [$([$($others_doc:literal)*] $others:ident)?]
    ) => {
        $(#[doc = $doc])*
        $visibility struct $name {
            $(pub $field: $($group)? $($type)?,)*
            $(pub $rest: Vec<$crate::value::Value>,)?
            $(pub $others: $crate::value::Map,)?
        }

        impl $crate::arguments::Arguments for $name {
            const SIGNATURE: &'static $crate::arguments::Signature = &$crate::arguments::Signature::new(
                concat!($($doc, "\n"),*),
                &[
                    $($crate::arguments::arguments!(
                        @parameter [$($field_doc)*] $field: $(.. $group)? $($type $(= $default)?)?
                    ),)*
                    $($crate::arguments::Parameter::any(concat!("*", stringify!($rest)), concat!($($rest_doc),*)),)?
                    $($crate::arguments::Parameter::any(concat!("**", stringify!($others)), concat!($($others_doc),*)),)?
                ],
                &[$(stringify!($lacked)),*],
            );

            fn take_from(_call: &mut $crate::arguments::Call) -> $crate::error::Result<Self> {
                Ok(Self {
                    $($field: $(<$group as $crate::arguments::Arguments>::take_from(_call)?)? $(_call.take::<$type>(
                        const { $crate::arguments::parameter_name(stringify!($field)) },
                        $crate::arguments::arguments!(@some $(&|| $default.into())?),
                    )?)?,)*
                    $($rest: std::mem::take(&mut _call.positional),)?
                    $($others: std::mem::take(&mut _call.named),)?
                })
            }
        }
    };
    (@parameter $doc:tt $field:ident: .. $group:ident) => {
        $crate::arguments::Parameter::group(<$group as $crate::arguments::Arguments>::SIGNATURE)
    };
    (@parameter [$($doc:literal)*] $field:ident: $type:ty $(= $default:expr)?) => {
        $crate::arguments::Parameter::new(
            stringify!($field),
            concat!($($doc),*),
            $crate::arguments::arguments!(@some $(stringify!($default))?),
            <$type as $crate::arguments::FromValue>::SUPPLY,
        )
    };
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
}
pub(crate) use arguments;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    arguments! {
        /// An example.
        struct Example {
            /// Required.
            name: String,
            /// Optional.
            r#type: Option<String>,
            /// With a default.
            shell: String = "sh",
            /// With a default that `None` does not bring back.
            replace: bool = true,
        }
        lacks: attrs
    }

    arguments! {
        /// Takes anything.
        struct Variadic {
            /// First.
            first: i64 = 1,
            /// More.
            * rest,
            /// Named.
            .. others,
        }
    }

    arguments! {
        /// Has a group between its own.
        struct Outer {
            /// First.
            first: i64,
            inner: ..Example,
            /// Last.
            last: bool = false,
        }
        lacks: root
    }

    #[test]
    fn a_group_takes_its_place_among_the_fields() {
        let names = Vec::from_iter(Outer::SIGNATURE.parameters().into_iter().map(Parameter::name));
        assert_eq!(names, ["first", "name", "type", "shell", "replace", "last"]);
        assert_eq!(Outer::SIGNATURE.lacks(), ["attrs", "root"]);

        let bound =
            Outer::bind(Call { named: map! { "last" => true }, ..Call::positional(["1", "a"]) }).unwrap();
        assert_eq!((bound.first, &*bound.inner.name, bound.last), (1, "a", true));
        assert!(
            Outer::bind(Call { named: map! { "attrs" => "i" }, ..Call::positional(["1", "a"]) }).is_err()
        );
    }

    fn refusal(call: Call) -> String {
        Example::bind(call).err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn arguments_bind_by_position_name_and_default() {
        let named = map! { "type" => 7, "shell" => (), "replace" => (), "attrs" => "" };
        let bound = Example::bind(Call { positional: vec!["a".into()], named }).unwrap();
        assert_eq!((&*bound.name, bound.r#type.as_deref(), &*bound.shell), ("a", Some("7"), "sh"));
        assert!(!bound.replace);

        let bound = Variadic::bind(Call { positional: vec!["5".into(), 6.into()], named: map! { "k" => 1 } })
            .unwrap();
        assert_eq!((bound.first, bound.rest, bound.others), (5, vec![6.into()], map! { "k" => 1 }));
    }

    #[test]
    fn bad_arguments_are_named() {
        assert_eq!(refusal(Call::default()), "`name` is required (add it)");
        assert!(
            refusal(Call::named(map! { "name" => "a", "attrs" => "i" }))
                .contains("support the argument `attrs`")
        );
        assert!(
            refusal(Call::named(map! { "name" => "a", "shel" => "i" })).contains("did you mean 'shell'?")
        );
        assert!(
            refusal(Call::named(map! { "name" => "a", "replace" => "maybe" })).starts_with("`replace`: ")
        );
    }
}
