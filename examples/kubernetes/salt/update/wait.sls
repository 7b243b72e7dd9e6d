{% set wait = pillar['kubectl'] ~ ' wait --timeout 5m node/' ~ pillar['node'] %}

# Until the new kubelet has reported, `Ready` is still the old one's word.
new-version:
  cmd.run:
    - name: {{ wait }} --for 'jsonpath={.status.nodeInfo.kubeletVersion}=v{{ pillar['k8sversion'].split('-')[0] }}'

ready:
  cmd.run:
    - name: {{ wait }} --for condition=Ready
    - require:
      - cmd: new-version
