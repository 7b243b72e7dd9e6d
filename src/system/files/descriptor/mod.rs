//! Windows security descriptors, as plain data on any system.

#[cfg(any(windows, test))]
mod binary;

use std::fmt;

/// Flags of an [`Ace`].
pub(crate) const FOR_FILES: u8 = 0x01;
pub(crate) const FOR_DIRECTORIES: u8 = 0x02;
pub(crate) const ONLY_FOR_CHILDREN: u8 = 0x08;
pub(crate) const INHERITED: u8 = 0x10;

pub(crate) const FULL_CONTROL: u32 = 0x1f_01ff;
pub(crate) const READ_AND_EXECUTE: u32 = 0x12_00a9;

/// The identifier of a user or group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sid(Vec<u8>);

impl Sid {
    fn new(authority: u8, parts: &[u32]) -> Self {
        let head = [1, parts.len() as u8, 0, 0, 0, 0, 0, authority];
        Self(head.into_iter().chain(parts.iter().flat_map(|part| part.to_le_bytes())).collect())
    }

    #[cfg(windows)]
    pub fn system() -> Self {
        Self::new(5, &[18])
    }

    #[cfg(windows)]
    pub fn administrators() -> Self {
        Self::new(5, &[32, 544])
    }

    /// Reads the form `S-1-5-18`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.strip_prefix("S-1-").or(text.strip_prefix("s-1-"))?.split('-');
        let authority = numbers.next()?.parse().ok()?;
        let parts: Vec<u32> = numbers.map(|part| part.parse().ok()).collect::<Option<_>>()?;
        (parts.len() <= 15).then(|| Self::new(authority, &parts))
    }

    /// The one that `bytes` starts with.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self(bytes.get(..8 + 4 * usize::from(*bytes.get(1)?))?.to_vec()))
    }

    /// The last is the account's number within its domain.
    pub fn parts(&self) -> impl Iterator<Item = u32> {
        self.0[8..].as_chunks().0.iter().map(|part| u32::from_le_bytes(*part))
    }
}

impl fmt::Display for Sid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "S-1-{}", self.0[2..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))?;
        self.parts().try_for_each(|part| write!(out, "-{part}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Grant,
    Deny,
}

/// One entry of an access list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ace {
    kind: u8,
    pub flags: u8,
    pub rights: u32,
    /// The account and, in the rarer kinds, more that is kept unread.
    rest: Vec<u8>,
}

impl Ace {
    pub fn new(effect: Effect, account: &Sid, rights: u32, flags: u8) -> Self {
        Self { kind: u8::from(effect == Effect::Deny), flags, rights, rest: account.0.clone() }
    }

    /// `None` for the rarer kinds, such as those with a condition.
    pub fn subject(&self) -> Option<(Effect, Sid)> {
        let effect = *[Effect::Grant, Effect::Deny].get(usize::from(self.kind))?;
        Some((effect, Sid::from_bytes(&self.rest)?))
    }

    pub fn is_inherited(&self) -> bool {
        self.flags & INHERITED != 0
    }

    /// Windows stops at the first entry that decides, so own entries go first, and denials first of those.
    pub fn rank(&self) -> u8 {
        const DENYING_KINDS: [u8; 4] = [1, 6, 10, 12];
        if self.is_inherited() { 2 } else { u8::from(!DENYING_KINDS.contains(&self.kind)) }
    }
}

/// Who owns a file, and who may do what with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Descriptor {
    pub owner: Option<Sid>,
    /// Whether it takes no entries from its directory.
    pub protected: bool,
    /// `None` lets everyone do anything, as on a file system without access lists.
    pub list: Option<Vec<Ace>>,
}

#[cfg(windows)]
impl Descriptor {
    /// For the system, administrators and `user` alone.
    pub fn private(user: Option<&Sid>, is_directory: bool) -> Self {
        let flags = if is_directory { FOR_FILES | FOR_DIRECTORIES } else { 0 };
        let accounts = [Sid::system(), Sid::administrators()];
        let list = accounts.iter().chain(user).map(|who| Ace::new(Effect::Grant, who, FULL_CONTROL, flags));
        Self { owner: None, protected: true, list: Some(list.collect()) }
    }
}
