use super::{CertificateFile, Store};
use crate::system::machine::only_on_windows;

only_on_windows! {
    thumbprints_of(&CertificateFile) -> Vec<String>;
    thumbprints_in(&Store) -> Vec<String>;
    import(&Store, &CertificateFile, bool) -> ();
    remove(&Store, &str) -> ();
}
