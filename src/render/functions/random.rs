//! `random.*`. A seed gives what it gives in Python.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::hashutil::{Octets, hex_digest};
use super::{Entry, Function, open};
use crate::arguments::{FromValue, arguments};
use crate::error::{OrFail, Result, error};
use crate::render::Renderer;
use crate::render::twister::Twister;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<GetStr>("random.get_str"),
    open::<Hash>("random.hash"),
    open::<RandInt>("random.rand_int"),
    open::<Sample>("random.sample"),
    open::<Seed>("random.seed"),
    open::<Shuffle>("random.shuffle"),
    open::<StrEncode>("random.str_encode"),
];

arguments! {
    /// Makes a password from the operating system's random source.
    struct GetStr {
        /// How many characters.
        length: u32 = 20_u32,
        /// The characters to choose from, instead of the kinds below.
        chars: Option<String>,
        /// Use a to z.
        lowercase: bool = true,
        /// Use A to Z.
        uppercase: bool = true,
        /// Use 0 to 9.
        digits: bool = true,
        /// Use ASCII's punctuation.
        punctuation: bool = true,
        /// Use spaces, tabs and line ends.
        whitespace: bool = false,
        /// Use all of these.
        printable: bool = false,
    }
}

impl GetStr {
    fn alphabet(&self) -> Vec<char> {
        let wanted = |character: &char| match character {
            'a'..='z' => self.printable || self.lowercase,
            'A'..='Z' => self.printable || self.uppercase,
            '0'..='9' => self.printable || self.digits,
            ' ' | '\t'..='\r' => self.printable || self.whitespace,
            _ => character.is_ascii_punctuation() && (self.printable || self.punctuation),
        };
        match self.chars.as_deref() {
            Some(chars) if !chars.is_empty() && !self.printable => chars.chars().collect(),
            _ => ('\0'..='~').filter(wanted).collect(),
        }
    }
}

impl Function for GetStr {
    fn call(self, _: &Renderer) -> Result<Value> {
        const LONGEST: u32 = 1 << 16;
        let alphabet = self.alphabet();
        if alphabet.is_empty() {
            return Err(error!("there are no characters to choose from").hint("give `chars`"));
        }
        if self.length > LONGEST {
            return Err(error!("`length` is over {LONGEST}").hint("ask for less"));
        }
        let pick = |_| Ok(alphabet[(getrandom::u64()? % alphabet.len() as u64) as usize]);
        let password: Result<String, getrandom::Error> = (0..self.length).map(pick).collect();
        Ok(password.or_fail(|| "cannot get random bytes")?.into())
    }
}

arguments! {
    /// Gives a digest in hexadecimal.
    struct Hash {
        /// The text.
        value: Octets,
        /// `md5`, `sha1` or one of SHA-2, such as `sha256`.
        algorithm: String = "sha512",
    }
}

impl Function for Hash {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(hex_digest(&self.algorithm, &self.value.0)?.into())
    }
}

arguments! {
    /// Encodes text as Base64.
    struct StrEncode {
        /// The text.
        value: Octets,
        /// `base64`.
        encoder: String = "base64",
    }
}

impl Function for StrEncode {
    fn call(self, _: &Renderer) -> Result<Value> {
        match self.encoder.as_str() {
            "base64" => Ok(BASE64_STANDARD.encode(self.value.0).into()),
            other => Err(error!("there is no encoder '{other}'").hint("use base64")),
        }
    }
}

fn between(first: i64, last: i64, seed: Option<&Value>) -> Result<Value> {
    if last < first {
        return Err(error!("there is no number from {first} to {last}").hint("widen the range"));
    }
    let offset = Twister::new(seed)?.below(last.abs_diff(first).saturating_add(1));
    Ok(first.wrapping_add_unsigned(offset).into())
}

arguments! {
    /// Gives a whole number in a range, both ends included.
    struct RandInt {
        /// The lowest.
        start: i64 = 1,
        /// The highest.
        end: i64 = 10,
        /// The same seed gives the same number.
        seed: Option<Value>,
    }
}

impl Function for RandInt {
    fn call(self, _: &Renderer) -> Result<Value> {
        between(self.start, self.end, self.seed.as_ref())
    }
}

arguments! {
    /// Gives a whole number from 0 that is the same for this host on every run.
    struct Seed {
        /// One more than the highest.
        range: i64 = 10,
        /// The seed, instead of the host's id.
        hash: Option<Value>,
    }
}

impl Function for Seed {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        between(
            0,
            self.range.saturating_sub(1),
            Some(&self.hash.unwrap_or_else(|| renderer.host.id().into())),
        )
    }
}

/// The items of a list, or the characters of a text.
struct Population(Vec<Value>);

impl FromValue for Population {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) => Ok(Self(text.chars().map(|letter| Value::Str(letter.into())).collect())),
            other => Vec::from_value(other).map(Self),
        }
    }
}

arguments! {
    /// Picks some items of a list.
    struct Sample {
        /// The list.
        value: Population,
        /// How many.
        size: u32,
        /// The same text gives the same items.
        seed: Option<Octets>,
    }
}

impl Function for Sample {
    fn call(self, _: &Renderer) -> Result<Value> {
        let (Population(items), size) = (self.value, self.size as usize);
        if size > items.len() {
            return Err(error!("cannot pick {size} of {} items", items.len()).hint("lower `size`"));
        }
        let seed = self.seed.map(|seed| hex_digest("sha512", &seed.0).map(Value::from)).transpose()?;
        Ok(Twister::new(seed.as_ref())?.sample(items, size).into())
    }
}

arguments! {
    /// Gives a list in another order.
    struct Shuffle {
        /// The list.
        value: Population,
        /// The same text gives the same order.
        seed: Option<Octets>,
    }
}

impl Function for Shuffle {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Sample { size: self.value.0.len() as u32, value: self.value, seed: self.seed }.call(renderer)
    }
}
