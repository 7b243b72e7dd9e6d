//! Types of parameters that make the controller send something from the tree or the pillar.

use std::fmt;
use std::ops::Deref;

use super::FromValue;
use crate::error::Result;
use crate::value::Value;

/// A file is sent if the argument holds its `salt://` address. One on the web is fetched for a host that cannot,
/// unchecked if the state has `verify_ssl: False`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Supply {
    Nothing,
    Source,
    Sources,
    Checksums,
    Folder,
    PillarKey,
    InlineTemplate,
    Engine,
    /// For an argument that nothing declares: any file or folder that it names, as it is.
    #[cfg(feature = "controller")]
    Anything,
}

#[cfg(feature = "controller")]
impl Supply {
    /// By Salt's custom, for the arguments of a tree's own Python and those that are only handed on.
    pub fn by_custom(name: &str) -> Self {
        match name {
            "context" | "defaults" | "dataset" | "env" | "repl" => Self::Nothing,
            "contents" | "content" | "text" => Self::InlineTemplate,
            "template" => Self::Engine,
            "source" => Self::Folder,
            "sources" | "name" => Self::Sources,
            "source_hash" | "source_hashes" | "key_url" => Self::Checksums,
            _ if name.ends_with("_pillar") => Self::PillarKey,
            _ => Self::Anything,
        }
    }
}

/// Declares wrappers that read as the type inside them, and differ from it only in their [`Supply`].
macro_rules! supplied {
    ($($(#[doc = $doc:literal])* $name:ident,)*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Default)]
        pub(crate) struct $name<T> {
            pub given: T,
        }

        impl<T> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.given
            }
        }

        impl<T: fmt::Display> fmt::Display for $name<T> {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.given.fmt(out)
            }
        }

        impl<T: FromValue> FromValue for $name<T> {
            const SUPPLY: Supply = Supply::$name;

            fn from_value(value: Value) -> Result<Self> {
                T::from_value(value).map(|given| Self { given })
            }

            fn when_missing() -> Option<Self> {
                T::when_missing().map(|given| Self { given })
            }

            fn from_none() -> Option<Self> {
                T::from_none().map(|given| Self { given })
            }
        }
    )*};
}

supplied! {
    /// A file or, of a list, the first that exists. It is rendered if the state has an [`Engine`].
    Source,
    /// Each file that is named anywhere in the value. They are rendered likewise.
    Sources,
    /// Digests, or files that list them. These are never rendered.
    Checksums,
    /// As [`Source`], but it may be a folder. The state's `merge` takes every one of a list, and its
    /// `keep_symlinks` sends links as links.
    Folder,
    /// Keys of the pillar, whose parts the state's `contents_delimiter` separates. Their texts are templates too.
    PillarKey,
    /// Texts that are rendered if the state has an [`Engine`].
    InlineTemplate,
}

/// The renderer of a state's templates. The state's `defaults` and `context` are their variables.
#[derive(Clone, Default)]
pub(crate) struct Engine(pub Option<String>);

impl Engine {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }
}

impl From<&str> for Engine {
    /// Formulas pass an empty text or `False` through for a setting that nobody made.
    fn from(name: &str) -> Self {
        Self(Some(name.to_owned()).filter(|name| !["", "False"].contains(&name.as_str())))
    }
}

impl FromValue for Engine {
    const SUPPLY: Supply = Supply::Engine;

    fn from_value(value: Value) -> Result<Self> {
        Ok(Option::<String>::from_value(value)?.as_deref().unwrap_or_default().into())
    }

    fn when_missing() -> Option<Self> {
        Some(Self(None))
    }

    fn from_none() -> Option<Self> {
        Some(Self(None))
    }
}
