//! A file's access lists as acl(5) describes them, and the kernel's form of one.

use std::collections::BTreeMap;

use crate::system::files::Mode;

pub(super) const READ: u16 = 4;
pub(super) const WRITE: u16 = 2;
pub(super) const EXECUTE: u16 = 1;

const VERSION: u32 = 2;

/// Whom an entry is for, in the order that the kernel wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Owner,
    User(u32),
    OwningGroup,
    Group(u32),
    Mask,
    Other,
}

impl Holder {
    pub fn is_named(self) -> bool {
        matches!(self, Self::User(_) | Self::Group(_))
    }

    /// Whether every list has it.
    pub fn is_basic(self) -> bool {
        !self.is_named() && self != Self::Mask
    }

    fn is_masked(self) -> bool {
        self.is_named() || self == Self::OwningGroup
    }

    fn tag_and_id(self) -> (u16, u32) {
        match self {
            Self::Owner => (1, u32::MAX),
            Self::User(id) => (2, id),
            Self::OwningGroup => (4, u32::MAX),
            Self::Group(id) => (8, id),
            Self::Mask => (16, u32::MAX),
            Self::Other => (32, u32::MAX),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct List(pub BTreeMap<Holder, u16>);

impl List {
    pub fn of_mode(Mode(mode): Mode) -> Self {
        let rights = |shift: u32| (mode >> shift & 7) as u16;
        Self(
            [(Holder::Owner, rights(6)), (Holder::OwningGroup, rights(3)), (Holder::Other, rights(0))].into(),
        )
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (entries, rest) = bytes.strip_prefix(&VERSION.to_le_bytes())?.as_chunks::<8>();
        let entries = entries.iter().map(|&[tag, tag_high, rights, rights_high, id @ ..]| {
            let (tag, id) = (u16::from_le_bytes([tag, tag_high]), u32::from_le_bytes(id));
            let holders = [
                Holder::Owner,
                Holder::User(id),
                Holder::OwningGroup,
                Holder::Group(id),
                Holder::Mask,
                Holder::Other,
            ];
            let holder = holders.into_iter().find(|holder| holder.tag_and_id().0 == tag)?;
            Some((holder, u16::from_le_bytes([rights, rights_high])))
        });
        entries.collect::<Option<_>>().filter(|_| rest.is_empty()).map(Self)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = VERSION.to_le_bytes().to_vec();
        for (holder, rights) in &self.0 {
            let (tag, id) = holder.tag_and_id();
            bytes.extend(tag.to_le_bytes().into_iter().chain(rights.to_le_bytes()).chain(id.to_le_bytes()));
        }
        bytes
    }

    /// The same entries, with the rights of `mode` in those three that a file's mode shows.
    pub fn with_mode(mut self, mode: Mode) -> Self {
        let has_mask = self.0.contains_key(&Holder::Mask);
        for (holder, rights) in Self::of_mode(mode).0 {
            self.0.insert(
                if has_mask && holder == Holder::OwningGroup { Holder::Mask } else { holder },
                rights,
            );
        }
        self
    }

    /// What the mask leaves of an entry.
    pub fn effective(&self, holder: Holder) -> Option<u16> {
        let mask = self.0.get(&Holder::Mask).filter(|_| holder.is_masked());
        Some(self.0.get(&holder)? & mask.unwrap_or(&7))
    }

    /// Makes the mask let every entry through, if the list has or needs one.
    pub fn fit_mask(&mut self) {
        if self.0.keys().any(|holder| !holder.is_basic()) {
            let masked = self.0.iter().filter(|(holder, _)| holder.is_masked());
            self.0.insert(Holder::Mask, masked.fold(0, |all, (_, rights)| all | rights));
        }
    }

    /// Without its named entries and its mask. The group gains no right that the mask kept from it.
    pub fn basic(&self) -> Self {
        let holders = self.0.keys().filter(|holder| holder.is_basic());
        Self(holders.filter_map(|holder| Some((*holder, self.effective(*holder)?))).collect())
    }
}

/// As `ls` shows them.
pub(super) fn spell(rights: u16) -> String {
    let letters = [(READ, 'r'), (WRITE, 'w'), (EXECUTE, 'x')];
    letters.iter().map(|(right, letter)| if rights & right == 0 { '-' } else { *letter }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_encoded_as_the_kernel_keeps_it() {
        let mut list = List::of_mode(Mode(0o640));
        list.0.insert(Holder::User(1000), 7);
        list.fit_mask();
        let kept = "0200000001000600ffffffff02000700e803000004000400ffffffff10000700ffffffff20000000ffffffff";
        assert_eq!(hex::encode(list.encode()), kept);
        assert_eq!(List::decode(&list.encode()), Some(list.clone()));
        assert_eq!(List::decode(&list.encode()[..13]), None);
    }
}
