/etc/motd:
  file.managed:
    - contents: {{ grains['id'] }} {{ salt['pillar.get']('duty', 'has no duty yet') }}
