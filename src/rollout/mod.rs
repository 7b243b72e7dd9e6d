//! What happens to each targeted host, from connecting to its result.
