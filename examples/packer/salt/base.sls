/etc/motd:
  file.managed:
    - contents: Built from the base image.
