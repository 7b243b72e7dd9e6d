#!/bin/sh
# A throw-away host: a copy-on-write view of a root folder, held in memory, with its own processes and network.
# It keeps mistakes off this machine, but is no defence against a hostile tree.
#
#   host enter COMMAND...   runs a command in it
#   host remove             ends it, and removes this folder
set -eu
dir=$(dirname "$0")
PATH=$PATH:/usr/sbin:/sbin
host_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# The capabilities that would reach past the namespaces.
withheld=-sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog,-mknod,-dac_read_search,-audit_control,-mac_admin

fail() {
    echo "$*" >&2
    exit 1
}

# A stale process id must never lead into the machine itself.
is_up() {
    [ -s "$dir/pid" ] && [ -e "/proc/$(cat "$dir/pid")/root/run/${dir##*/}" ]
}

# in_group NAME COMMAND...: starts it in the background, where `remove` finds it.
in_group() {
    mkdir "$group/$1"
    (
        echo 0 >"$group/$1/cgroup.procs"
        shift
        exec setsid "$@"
    ) </dev/null >>"$dir/log" 2>&1 &
}

# await COMMAND...: waits for it to succeed, as long as the last background process lives.
await() {
    for _ in $(seq 1200); do
        "$@" && return
        grep -qs '^State:.[^Z]' "/proc/$!/status" || break
        sleep 0.05
    done
    fail "the host did not start: $(cat "$dir/log")"
}

start() {
    top=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET) || fail "this machine has no cgroup2"
    group=$top$(sed -n 's/^0:://p' /proc/self/cgroup)/${dir##*/}
    echo "$group" >"$dir/group"
    mkdir "$group"
    in_group host unshare --mount --pid --uts --ipc --net --cgroup --fork sh "$0" boot "$@"
    await is_up
    command -v slirp4netns >/dev/null || return 0
    in_group network slirp4netns --configure --mtu=65520 --disable-host-loopback --ready-fd=3 "$(cat "$dir/pid")" eth0 3>"$dir/ready"
    await test -s "$dir/ready"
}

# boot ROOT NAME INIT
boot() {
    [ $$ = 1 ] || fail "boot is not for direct use"
    # /proc is still the machine's, so this is the id that the machine knows.
    read -r pid _ </proc/self/stat
    echo "$pid" >"$dir/pid"
    umask 022
    mkdir "$dir/mount"
    mount -t tmpfs -o mode=755 host "$dir/mount"
    cd "$dir/mount"
    mkdir lower upper upper/etc upper/proc upper/sys upper/dev upper/run work root
    mount --bind -o ro "$1" lower
    echo "$2" | tee /proc/sys/kernel/hostname >upper/etc/hostname
    printf '127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n' "$2" >upper/etc/hosts
    echo nameserver 10.0.2.3 >upper/etc/resolv.conf
    tr -d - </proc/sys/kernel/random/uuid >upper/etc/machine-id
    : >upper/etc/fstab
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work host root
    ip link set lo up

    cd root
    mount -t proc proc proc
    # The settings of the network are the host's own, and the others are the machine's.
    mount --bind proc/sys/net proc/sys/net
    mount --rbind proc/sys proc/sys
    mount -o remount,bind,ro proc/sys
    for path in sysrq-trigger irq bus fs; do
        [ ! -e "proc/$path" ] || mount --bind -o ro "proc/$path" "proc/$path"
    done
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount -t tmpfs -o mode=755 run run
    mount -t tmpfs -o mode=755 dev dev
    mkdir dev/pts run/machine
    mkdir -m 1777 dev/shm run/lock
    cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/stdin /dev/stdout /dev/stderr dev
    mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    exec env -i PATH=$host_path container=brine setpriv --bounding-set "$withheld" /bin/sh -c \
        "pivot_root . run/machine && cd / && umount -l /run/machine && : >/run/${dir##*/} || exit
$3"
}

enter() {
    is_up || fail "the host is not running"
    exec env -i PATH=$host_path HOME=/root USER=root LOGNAME=root LANG=C.UTF-8 TERM="${TERM-dumb}" \
        setpriv --bounding-set "$withheld" nsenter --mount --pid --uts --ipc --net --cgroup --target "$(cat "$dir/pid")" -- "$@"
}

remove() {
    group=$(cat "$dir/group" 2>/dev/null) || group=
    for _ in $(seq 200); do
        [ -d "$group" ] || break
        find "$group" -name cgroup.procs -exec cat {} + | grep -vx 0 | xargs -r kill -KILL 2>/dev/null || true
        find "$group" -depth -type d -delete 2>/dev/null || sleep 0.05
    done
    [ ! -d "$group" ] || fail "processes are left in $group"
    rm -rf --one-file-system "$dir"
}

verb=${1-}
case $verb in
    start | boot | enter | remove) shift && "$verb" "$@" ;;
    *) fail "usage: $0 enter COMMAND... | remove" ;;
esac
