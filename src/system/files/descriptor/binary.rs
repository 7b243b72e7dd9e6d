//! The self-relative binary form of a security descriptor.

use super::{Ace, Descriptor, Sid};

const HAS_LIST: u16 = 0x0004;
const PROTECTED: u16 = 0x1000;
const SELF_RELATIVE: u16 = 0x8000;
const HEADER_BYTES: usize = 20;

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn double_word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl Sid {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Descriptor {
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
    use super::super::Effect;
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
