//! Events in; text, JSON, YAML and progress out.
