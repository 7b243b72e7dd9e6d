kubelet:
  pkg.installed:
    - version: {{ pillar['k8sversion'] }}
