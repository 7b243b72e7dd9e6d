//! Lists of names, which Salt also takes as one text.

/// Names given as a list, or with commas between them.
pub(crate) fn split_names(given: &[String]) -> Vec<String> {
    let names =
        given.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty());
    names.map(String::from).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
