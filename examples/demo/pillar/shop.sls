shop:
  version: 2.4.1
  db_password: correct-horse-battery
