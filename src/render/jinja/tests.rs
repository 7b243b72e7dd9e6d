//! Tests of what Salt cannot answer: places, messages, limits, and what is asked of the host.
