{% set home = grains['shop_home'] %}
{% set is_windows = grains['os_family'] == 'Windows' %}

shop-folder:
  file.directory:
    - name: {{ home }}
    - mode: {{ 'null' if is_windows else "'0750'" }}

shop-config:
  file.managed:
    - name: {{ home }}/shop.conf
    - source: salt://shop/shop.conf.jinja
    - template: jinja
    - mode: {{ 'null' if is_windows else "'0640'" }}
    - require:
      - file: shop-folder

shop-reload:
  cmd.run:
    - name: {{ 'find "peers"' if is_windows else 'grep peers' }} shop.conf
    - cwd: {{ home }}
    - onchanges:
      - file: shop-config
