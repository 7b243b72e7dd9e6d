role: web
shop:
  port: 8080
