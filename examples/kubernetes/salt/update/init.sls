# brine run state.orchestrate update
# One node at a time, the control plane first. `failhard` ends the run at the first step that fails.
{% set roles = salt['fleet.index']('role', source='pillar') %}
{% set admin = roles['controlplane'] | first %}
{% set kubectl = 'kubectl --kubeconfig /etc/kubernetes/admin.conf' %}

{% for node in roles['controlplane'] + roles.get('worker', []) %}
drain-{{ node }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ admin }}
    - arg:
      - {{ kubectl }} drain {{ node }} --ignore-daemonsets --timeout 10m
    - failhard: True
    # Only if the upgrade has something to change.
    - prereq:
      - salt: upgrade-{{ node }}

upgrade-{{ node }}:
  salt.state:
    - tgt: {{ node }}
    - sls: update.upgrade
    - failhard: True

# These two always run, so that a second attempt finishes a node that the first left drained.
wait-{{ node }}:
  salt.state:
    - tgt: {{ admin }}
    - sls: update.wait
    - pillar: {node: {{ node }}, kubectl: {{ kubectl }}}
    - failhard: True

uncordon-{{ node }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ admin }}
    - arg:
      - {{ kubectl }} uncordon {{ node }}
    - failhard: True
{% endfor %}
