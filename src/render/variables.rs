//! The variables that tell a template where it is.

use crate::tree::TreeFile;
use crate::value::{Map, map};

/// `sls`, `slspath`, `tpldir` and their kin, for `file` rendered as the SLS `name` (empty for a top file).
pub(super) fn of_sls(file: &TreeFile, name: &str) -> Map {
    let directory = file.path.rsplit_once('/').map_or("", |(directory, _)| directory);
    map! {
        "saltenv" => &file.env,
        "sls" => name,
        "tplpath" => &file.location,
        "tplfile" => &file.path,
        "tpldir" => if directory.is_empty() { "." } else { directory },
        "tpldot" => directory.replace('/', "."),
        "slspath" => directory,
        "slsdotpath" => directory.replace('/', "."),
        "slscolonpath" => directory.replace('/', ":"),
        "sls_path" => directory.replace('/', "_"),
    }
}
