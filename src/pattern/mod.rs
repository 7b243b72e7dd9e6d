//! Python's regular expressions and shell-style wildcards.
