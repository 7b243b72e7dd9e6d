role: balancer
