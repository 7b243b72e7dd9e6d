role: db
shop:
  port: 5432
