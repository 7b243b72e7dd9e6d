//! Signatures on a source, or on its file of checksums.

use base64::Engine;
use camino::Utf8PathBuf;

use super::source::{OnDisk, Payload, Request};
use crate::arguments::{Checksums, NonEmpty, arguments};
use crate::contract::Run;
use crate::error::{OrFail, Result, error};
use crate::states::gpg::keyring::Keyring;
use crate::system::Reader;
use crate::value::Value;

arguments! {
    /// Who must have signed a source.
    pub(crate) struct Signing {
        /// The source's detached signatures, or `True` if it is signed itself. They are checked before it is used.
        signature: Checksums<Option<Value>>,
        /// The same, for the file that `source_hash` names.
        source_hash_sig: Checksums<Option<Value>>,
        /// Fingerprints, of which one must have signed; by default any key of the keyring.
        signed_by_any: Vec<Value>,
        /// Fingerprints that must all have signed.
        signed_by_all: Vec<Value>,
        /// The absolute path of the keyring with their keys.
        keyring: NonEmpty<Utf8PathBuf>,
        /// GnuPG's directory.
        gnupghome: NonEmpty<Utf8PathBuf>,
        /// `gpg`, or `asymmetric` for bare signatures, with public keys for EC or Ed25519 in place of fingerprints.
        sig_backend: String = "gpg",
    }
}

impl Signing {
    pub fn signs_hashes(&self) -> bool {
        self.source_hash_sig.as_ref().is_some_and(Value::is_truthy)
    }

    /// Fails if nothing would be checked although signers are named.
    pub fn validate(&self) -> Result<()> {
        let is_signed = self.signs_hashes() || self.signature.as_ref().is_some_and(Value::is_truthy);
        if !is_signed && self.signed_by_any.len() + self.signed_by_all.len() > 0 {
            return Err(
                error!("signers are named, but no signature").hint("give `signature` or `source_hash_sig`")
            );
        }
        Ok(())
    }

    pub fn check_source(
        &self,
        (host, run): (&Reader, &dyn Run),
        payload: &mut Payload,
        request: &Request,
    ) -> Result<()> {
        let Some(signatures) = self.signature.as_ref().filter(|given| given.is_truthy()) else {
            return Ok(());
        };
        let signed = self.check((host, run), payload, signatures, request)?;
        // All of the file is used, so none of it may lie outside what is signed.
        let whole = signed.and_then(|_| payload.text(host, run).ok());
        let is_enclosed = |text: &String| {
            let (first, last) = (text.lines().next(), text.trim_end().lines().last());
            let is_armour = |line: Option<&str>, mark| line.is_some_and(|line| line.starts_with(mark));
            is_armour(first, "-----BEGIN PGP ")
                && is_armour(last, "-----END PGP ")
                && text.matches("\n-----END PGP ").count() == 1
        };
        if whole.is_some_and(|text| !is_enclosed(&text)) {
            return Err(
                error!("the source has text outside its signed part").hint("check where it comes from")
            );
        }
        Ok(())
    }

    /// The text of a file of checksums, as far as it is signed.
    pub fn checked_listing(
        &self,
        (host, run): (&Reader, &dyn Run),
        payload: &mut Payload,
        request: &Request,
    ) -> Result<String> {
        let signatures = self.source_hash_sig.as_ref().filter(|given| given.is_truthy());
        let signed =
            signatures.map(|signatures| self.check((host, run), payload, signatures, request)).transpose()?;
        signed.flatten().map_or_else(|| payload.text(host, run), Ok)
    }

    /// Gives the signed text of a file that holds its own signature.
    fn check(
        &self,
        (host, run): (&Reader, &dyn Run),
        payload: &mut Payload,
        signatures: &Value,
        request: &Request,
    ) -> Result<Option<String>> {
        let mut copy = host.bulk_file("")?;
        payload.fetch(host, run)?;
        std::io::copy(&mut payload.open(host, run)?, &mut copy).or_fail(|| "cannot store the source")?;
        let file = copy.path().to_string_lossy();
        let fetch = |location: &Value| {
            let own = Request {
                sources: std::slice::from_ref(location),
                skip_verify: true,
                skip_certificate: request.skip_certificate,
                ..Request::default()
            };
            own.require(host, run)?.payload.on_disk(host, run, "")
        };
        let detached =
            signatures.one_or_many().iter().filter(|given| **given != Value::Bool(true)).map(fetch);
        let detached = detached.collect::<Result<Vec<_>>>().map_err(|cause| cause.during("the signature"))?;
        let (signers, text) = match self.sig_backend.as_str() {
            "gpg" => self.gpg_signers(host, &file, &detached)?,
            "asymmetric" => (self.key_signers(host, &file, &detached)?, None),
            other => return Err(error!("there is no `sig_backend` '{other}'").hint("use gpg or asymmetric")),
        };
        let has_signed = |name: &Value| {
            signers.iter().any(|own| own.eq_ignore_ascii_case(&name.to_string().replace(' ', "")))
        };
        if signers.is_empty()
            || !self.signed_by_all.iter().all(has_signed)
            || !(self.signed_by_any.is_empty() || self.signed_by_any.iter().any(has_signed))
        {
            return Err(error!(
                "the signature could not be verified: it is bad, or not of the keys that are asked for"
            )
            .hint("check that the keyring has those keys, and that the source can be trusted"));
        }
        Ok(text)
    }

    fn gpg_signers(
        &self,
        host: &Reader,
        file: &str,
        detached: &[OnDisk],
    ) -> Result<(Vec<String>, Option<String>)> {
        let (gnupghome, keyring) = (NonEmpty(self.gnupghome.0.clone()), NonEmpty(self.keyring.0.clone()));
        let ring = Keyring { user: NonEmpty(None), gnupghome, keyring };
        if detached.is_empty() {
            return ring.signers(host, file, None).map(|(signers, text)| (signers, Some(text)));
        }
        let each =
            detached.iter().map(|signature| Ok(ring.signers(host, file, Some(signature.path.as_str()))?.0));
        Ok((each.collect::<Result<Vec<_>>>()?.concat(), None))
    }

    fn key_signers(&self, host: &Reader, file: &str, detached: &[OnDisk]) -> Result<Vec<String>> {
        let (content, mut signers) = (host.read(file)?.unwrap_or_default(), Vec::new());
        let has_signed = crate::states::families().find_map(|family| family.has_signed);
        let has_signed = has_signed.ok_or_else(|| error!("this helper cannot check bare signatures"))?;
        let mut unreadable = None;
        for signature in detached {
            let raw = host.read(&signature.path)?.unwrap_or_default();
            let raw = base64::prelude::BASE64_STANDARD.decode(raw.trim_ascii()).unwrap_or(raw);
            for key in self.signed_by_any.iter().chain(&self.signed_by_all) {
                match has_signed(host, key, &content, &raw) {
                    Ok(has_signed) => signers.extend(has_signed.then(|| key.to_string().replace(' ', ""))),
                    Err(cause) if self.signed_by_all.contains(key) => return Err(cause),
                    // Another of `signed_by_any` will do.
                    Err(cause) => unreadable = unreadable.or(Some(cause)),
                }
            }
        }
        unreadable.filter(|_| signers.is_empty()).map_or(Ok(signers), Err)
    }
}
