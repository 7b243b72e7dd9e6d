# Which hosts get which data. A host sees only its own.
base:
  '*':
    - hello
