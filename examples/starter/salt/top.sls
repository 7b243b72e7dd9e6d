# Which hosts get which states. `hello` is hello/init.sls.
base:
  '*':
    - hello
