k8sversion: 1.30.2-1.1
