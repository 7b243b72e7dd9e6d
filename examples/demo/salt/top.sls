base:
  '*':
    - role
    - shop
