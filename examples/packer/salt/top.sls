base:
  image:
    - base
