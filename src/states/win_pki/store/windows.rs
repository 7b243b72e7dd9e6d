use std::io;

use schannel::RawPointer;
use schannel::cert_context::{CertContext, HashAlgorithm};
use schannel::cert_store::{CertAdd, CertStore, CertStoreBuilder, PfxImportOptions};
use windows_sys::Win32::Security::Cryptography::{CERT_STORE_CTRL_COMMIT, CertControlStore};

use super::{CertificateFile, Store};

fn open(store: &Store, builder: &CertStoreBuilder) -> io::Result<CertStore> {
    if store.of_machine {
        builder.open_local_machine(&store.name)
    } else {
        builder.open_current_user(&store.name)
    }
}

fn thumbprint(certificate: &CertContext) -> io::Result<String> {
    certificate.fingerprint(HashAlgorithm::sha1()).map(hex::encode_upper)
}

fn certificates(file: &CertificateFile, options: &mut PfxImportOptions) -> io::Result<Vec<CertContext>> {
    let pem = str::from_utf8(&file.bytes).ok().filter(|text| text.contains("-----BEGIN"));
    match (&file.password, pem) {
        (Some(password), _) => Ok(options.password(password).import(&file.bytes)?.certs().collect()),
        (None, Some(text)) => Ok(vec![CertContext::from_pem(text.trim_start_matches('\u{feff}'))?]),
        (None, None) => Ok(vec![CertContext::new(&file.bytes)?]),
    }
}

pub(super) fn thumbprints_of(file: &CertificateFile) -> io::Result<Vec<String>> {
    certificates(file, PfxImportOptions::new().no_persist_key(true))?.iter().map(thumbprint).collect()
}

pub(super) fn thumbprints_in(store: &Store) -> io::Result<Vec<String>> {
    open(store, CertStoreBuilder::new().read_only())?.certs().map(|it| thumbprint(&it)).collect()
}

pub(super) fn import(store: &Store, file: &CertificateFile, exportable: bool) -> io::Result<()> {
    let mut opened = open(store, &CertStoreBuilder::new())?;
    let mut options = PfxImportOptions::new();
    options
        .machine_keyset(store.of_machine)
        .exportable_private_key(exportable)
        .include_extended_properties(true);
    certificates(file, &mut options)?
        .iter()
        .try_for_each(|it| opened.add_cert(it, CertAdd::ReplaceExisting).map(drop))
}

pub(super) fn remove(store: &Store, wanted: &str) -> io::Result<()> {
    let opened = open(store, &CertStoreBuilder::new())?;
    let found = opened.certs().find(|it| thumbprint(it).is_ok_and(|found| found == wanted));
    found.map_or(Ok(()), CertContext::delete)?;
    // Windows has written it already, and Wine only does so when told.
    // SAFETY: the store is open, and this control takes no parameter.
    unsafe { CertControlStore(opened.as_ptr(), 0, CERT_STORE_CTRL_COMMIT, std::ptr::null()) };
    Ok(())
}
