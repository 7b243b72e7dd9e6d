# Other hosts see this grain in the very run that sets it.
role:
  grains.present:
    - value: {{ pillar['role'] }}
