#!/bin/sh
# Process 1 of a throw-away host: systemd if it has that, and otherwise a shell that only waits.

# Images forbid packages to start their services, which a server does not.
rm -f /usr/sbin/policy-rc.d
for init in /lib/systemd/systemd /usr/lib/systemd/systemd; do
    if [ -x "$init" ]; then
        [ -w /sys/fs/cgroup ] || mount -o remount,rw /sys/fs/cgroup
        exec "$init" --unit=multi-user.target
    fi
done
while :; do sleep 3600; done
