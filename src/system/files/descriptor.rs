//! Windows security descriptors in their self-relative binary form, which is plain data on any system.

use std::fmt;

/// Flags of an [`Ace`].
pub(crate) const FOR_FILES: u8 = 0x01;
pub(crate) const FOR_DIRECTORIES: u8 = 0x02;
pub(crate) const ONLY_FOR_CHILDREN: u8 = 0x08;
pub(crate) const INHERITED: u8 = 0x10;

pub(crate) const FULL_CONTROL: u32 = 0x1f_01ff;

const HAS_LIST: u16 = 0x0004;
const PROTECTED: u16 = 0x1000;
const SELF_RELATIVE: u16 = 0x8000;
const HEADER_BYTES: usize = 20;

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

    pub fn bytes(&self) -> &[u8] {
        &self.0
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

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn double_word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl Descriptor {
    /// For the system, administrators and `user` alone.
    #[cfg(windows)]
    pub fn private(user: Option<&Sid>, is_directory: bool) -> Self {
        let flags = if is_directory { FOR_FILES | FOR_DIRECTORIES } else { 0 };
        let accounts = [Sid::system(), Sid::administrators()];
        let list = accounts.iter().chain(user).map(|who| Ace::new(Effect::Grant, who, FULL_CONTROL, flags));
        Self { owner: None, protected: true, list: Some(list.collect()) }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let control = word(bytes, 2)?;
        let (owner_at, list_at) = (double_word(bytes, 4)? as usize, double_word(bytes, 16)? as usize);
        let owner = if owner_at == 0 { None } else { Some(Sid::from_bytes(bytes.get(owner_at..)?)?) };
        let mut list = None;
        if control & HAS_LIST != 0 && list_at != 0 {
            let (entries, mut rest) = (list.insert(Vec::new()), bytes.get(list_at + 8..)?);
            for _ in 0..word(bytes, list_at + 4)? {
                let (ace, after) = rest.split_at_checked(word(rest, 2)?.into())?;
                let rights = double_word(ace, 4)?;
                entries.push(Ace { kind: ace[0], flags: ace[1], rights, rest: ace[8..].to_vec() });
                rest = after;
            }
        }
        Some(Self { owner, protected: control & PROTECTED != 0, list })
    }

    /// The list as an `ACL`. It is empty if there is no list, and `None` if it is over the 64 KiB that fit.
    pub fn list_bytes(&self) -> Option<Vec<u8>> {
        let Some(list) = &self.list else { return Some(Vec::new()) };
        let mut entries = Vec::new();
        for ace in list {
            entries.extend([ace.kind, ace.flags]);
            entries.extend(u16::try_from(8 + ace.rest.len()).ok()?.to_le_bytes());
            entries.extend(ace.rights.to_le_bytes());
            entries.extend(&ace.rest);
        }
        let header = [2, u16::try_from(8 + entries.len()).ok()?, list.len() as u16, 0];
        Some(header.into_iter().flat_map(u16::to_le_bytes).chain(entries).collect())
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        let (owner, list) = (self.owner.as_ref().map_or(&[][..], Sid::bytes), self.list_bytes()?);
        let flag = |flag: u16, is_set: bool| if is_set { flag } else { 0 };
        let control = SELF_RELATIVE | flag(HAS_LIST, self.list.is_some()) | flag(PROTECTED, self.protected);
        let offset = |at: usize, part: &[u8]| if part.is_empty() { 0 } else { at as u32 };
        let offsets = [offset(HEADER_BYTES, owner), 0, 0, offset(HEADER_BYTES + owner.len(), &list)];
        let header = [1 | u32::from(control) << 16].into_iter().chain(offsets).flat_map(u32::to_le_bytes);
        Some(header.chain(owner.iter().copied()).chain(list).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `O:BAD:P(D;;FW;;;WD)(A;OICIID;FA;;;SY)`, laid out as MS-DTYP 2.4.6 says.
    const SAMPLE: &str = "01000490 14000000 00000000 00000000 24000000 \
        0102000000000005 20000000 20020000 02003000 02000000 \
        01001400 16011200 0101000000000001 00000000 00131400 ff011f00 0101000000000005 12000000";

    #[test]
    fn the_binary_form_is_read_and_written() {
        let bytes = hex::decode(SAMPLE.replace(' ', "")).unwrap();
        let descriptor = Descriptor::parse(&bytes).unwrap();
        assert_eq!(descriptor.owner.as_ref().unwrap().to_string(), "S-1-5-32-544");
        assert!(descriptor.protected);
        let denial = Ace::new(Effect::Deny, &Sid::parse("S-1-1-0").unwrap(), 0x12_0116, 0);
        assert_eq!(descriptor.list.as_ref().unwrap()[0], denial);
        assert_eq!(descriptor.bytes().unwrap(), bytes);
        assert!((0..bytes.len()).all(|cut| Descriptor::parse(&bytes[..cut]).is_none()));
    }
}
