role:
  grains.present:
    - value: {{ pillar['role'] }}
