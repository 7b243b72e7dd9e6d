# `brine test` runs this on a throw-away host, after it has applied hello/init.sls twice.
the file greets:
  module_and_function: file.read
  args:
    - ~/hello-from-brine.txt
  assertion: assertIn
  expected_return: {{ pillar['greeting'] }} from {{ grains['id'] }}
