//! What a saved plan remembers of the files that a step may replace, since a diff does not always show them.

use camino::Utf8Path;
use sha2::{Digest, Sha256};

use crate::protocol::Step;
use crate::system::Reader;
use crate::system::journal::Depth;

pub(super) fn of(step: &Step, host: &Reader) -> Option<String> {
    let name = Utf8Path::new(&step.name);
    if !name.is_absolute() || step.module == "cmd" {
        return None;
    }
    let mut digest = Sha256::new();
    let below = step.destinations().map(|(path, _)| path).filter(|path| path != name);
    for path in [name.to_owned()].into_iter().chain(below) {
        let image = host.image_of_path(&(&path).into(), Depth::Content).ok();
        // The file behind a link is the one that most states replace.
        let target = host.real_path(&path).ok().filter(|real| *real != path);
        let behind = target.and_then(|real| host.image_of_path(&real.into(), Depth::Content).ok());
        digest.update(serde_json::to_vec(&(image, behind)).ok()?);
    }
    Some(hex::encode(digest.finalize()))
}
