//! Writing DER, for the structures whose fields the library does not let us set.

use chrono::{DateTime, Datelike, NaiveDateTime, Utc};
use x509_cert::der::asn1::ObjectIdentifier;
use x509_cert::der::{Encode, Length};
use x509_cert::time::Time;

use crate::error::{OrFail, Result, error};
use crate::value::Value;

pub(super) const NULL: [u8; 2] = [5, 0];
pub(super) const TRUE: [u8; 3] = [1, 1, 0xff];
pub(super) const TIME_FORMAT: &str = "%Y-%m-%d %H:%M:%S";

pub(super) fn tagged(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = Length::try_from(content.len()).and_then(|length| length.to_der()).unwrap_or_default();
    [&[tag], &length[..], content].concat()
}

pub(super) fn sequence(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    tagged(0x30, &joined(parts))
}

pub(super) fn joined(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    parts.into_iter().flat_map(|part| part.as_ref().to_vec()).collect()
}

/// The same content under another tag.
pub(super) fn implicit(tag: u8, mut encoded: Vec<u8>) -> Vec<u8> {
    encoded.iter_mut().take(1).for_each(|own| *own = tag);
    encoded
}

pub(super) fn der(value: &impl Encode) -> Result<Vec<u8>> {
    value.to_der().or_fail(|| "cannot encode it as DER")
}

pub(super) fn oid(text: &str) -> Result<Vec<u8>> {
    let parsed = ObjectIdentifier::new(text.trim());
    der(&parsed
        .map_err(|_| error!("'{text}' is unknown").hint("give a known name, or an OID such as 1.2.3.4"))?)
}

/// Of a number that is not negative, with its most significant byte first.
pub(super) fn integer(number: &[u8]) -> Vec<u8> {
    let digits = &number[number.iter().take_while(|byte| **byte == 0).count()..];
    let sign: &[u8] = if digits.first().is_none_or(|first| *first > 127) { &[0] } else { &[] };
    tagged(2, &[sign, digits].concat())
}

/// A string of flags, in which those at `positions` are set.
pub(super) fn flags(positions: &[usize]) -> Vec<u8> {
    let count = positions.iter().max().map_or(0, |last| last + 1);
    let mut bytes = vec![0; 1 + count.div_ceil(8)];
    bytes[0] = (count.next_multiple_of(8) - count) as u8;
    positions.iter().for_each(|position| bytes[1 + position / 8] |= 128 >> (position % 8));
    tagged(3, &bytes)
}

pub(super) fn time(time: DateTime<Utc>) -> Vec<u8> {
    match time.year() {
        1950..2050 => tagged(0x17, time.format("%y%m%d%H%M%SZ").to_string().as_bytes()),
        _ => generalized_time(time),
    }
}

pub(super) fn generalized_time(time: DateTime<Utc>) -> Vec<u8> {
    tagged(0x18, time.format("%Y%m%d%H%M%SZ").to_string().as_bytes())
}

pub(super) fn parse_time(given: &Value) -> Result<DateTime<Utc>> {
    let parsed = NaiveDateTime::parse_from_str(&given.to_string(), TIME_FORMAT).map(|time| time.and_utc());
    parsed.map_err(|_| error!("'{given}' is not a time").hint("write it in UTC, as 2030-12-31 23:59:00"))
}

pub(super) fn moment(time: Time) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + time.to_unix_duration()
}

pub(super) fn in_days(days: u32) -> Result<DateTime<Utc>> {
    let time =
        Utc::now().checked_add_days(chrono::Days::new(days.into())).filter(|time| time.year() < 10_000);
    time.ok_or_else(|| error!("{days} days are too many").hint("end before the year 10000"))
}

/// A number, or hexadecimal digits with or without colons.
pub(super) fn serial_number(given: &Value) -> Result<Vec<u8>> {
    let digits = match given {
        Value::Int(number @ 1..) => format!("{number:x}"),
        other => other.to_string().replace(':', ""),
    };
    let number =
        hex::decode(format!("{}{digits}", "0".repeat(digits.len() % 2))).map(|bytes| integer(&bytes));
    let number = number.ok().filter(|number| number.len() <= 22 && number[2..] != [0]);
    number.ok_or_else(|| {
        error!("'{given}' is not a serial number").hint("give a number, or up to 20 bytes such as 01:AF")
    })
}

/// As `01:AF`.
pub(super) fn with_colons(bytes: &[u8]) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))).join(":")
}

pub(super) fn spell_serial(number: &[u8]) -> String {
    with_colons(number.strip_prefix(&[0]).filter(|rest| !rest.is_empty()).unwrap_or(number))
}
