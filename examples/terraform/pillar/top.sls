base:
  'G@roles:web':
    - web
