base:
  '*':
    - shop
  'web*':
    - web
  'db*':
    - db
