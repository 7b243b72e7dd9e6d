base:
  'k8s*':
    - kubelet
  'lb*':
    - haproxy
  '*':
    - role
