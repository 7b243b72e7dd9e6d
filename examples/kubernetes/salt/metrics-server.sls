# brine k8smaster1 state.apply metrics-server
metrics-server-repository:
  helm.repo_managed:
    - present:
      - name: metrics-server
        url: https://kubernetes-sigs.github.io/metrics-server/

metrics-server:
  helm.release_present:
    - chart: metrics-server/metrics-server
    - version: 3.12.2
    - namespace: kube-system
    - values:
        replicas: 2
    - flags: [wait]
    - kvflags:
        kubeconfig: /etc/kubernetes/admin.conf
    - require:
      - helm: metrics-server-repository
