# A change to any file of a tree can break another, so each hook checks the whole.
- id: brine-check
  name: brine check
  description: Find errors in a Salt tree. pre-commit builds brine.
  entry: brine check --no-secrets
  language: rust
  pass_filenames: false
- id: brine-check-system
  name: brine check
  description: Find errors in a Salt tree, with the brine that is installed.
  entry: brine check --no-secrets
  language: system
  pass_filenames: false
