include:
  - kubelet

restart-kubelet:
  service.running:
    - name: kubelet
    - watch:
      - pkg: kubelet
