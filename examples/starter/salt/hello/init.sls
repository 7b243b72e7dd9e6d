# A file in the home of the user that brine works as.
hello-file:
  file.managed:
    - name: ~/hello-from-brine.txt
    - source: salt://hello/hello.txt.jinja
    - template: jinja

# This runs only when that file has changed.
hello-announce:
  cmd.run:
    - name: echo The greeting has changed.
    - onchanges:
      - file: hello-file
