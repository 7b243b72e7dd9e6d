duty: serves the shop
