#!/bin/sh
# Runs in a throw-away host, and returns when that has booted.

[ -x /lib/systemd/systemd ] || [ -x /usr/lib/systemd/systemd ] || exit 0
for _ in $(seq 1200); do
    case $(systemctl is-system-running 2>/dev/null) in running | degraded) exit 0 ;; esac
    sleep 0.1
done
echo "systemd has not booted in two minutes" >&2
exit 1
