{% set home = grains['shop_home'] %}

shop-folder:
  file.directory:
    - name: {{ home }}
    - mode: '0750'

shop-config:
  file.managed:
    - name: {{ home }}/shop.conf
    - source: salt://shop/shop.conf.jinja
    - template: jinja
    - mode: '0640'
    - require:
      - file: shop-folder

shop-reload:
  cmd.run:
    - name: grep peers shop.conf
    - cwd: {{ home }}
    - onchanges:
      - file: shop-config
