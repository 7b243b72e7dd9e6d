base:
  'lb*':
    - roles.balancer
  'k8smaster*':
    - roles.controlplane
  'k8sworker*':
    - roles.worker
  # This grain is set by a state, in the same run.
  'G@role:controlplane or G@role:worker':
    - k8s
