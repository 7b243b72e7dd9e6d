//! Configuration, file roots and top files.
