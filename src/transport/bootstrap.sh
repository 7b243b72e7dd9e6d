#!/bin/sh
# Starts the cached helper, or takes an upload first. It is sent as one line, because csh allows no more:
# comments stand alone, and each line ends a command or opens a block.
# shellcheck disable=SC3067 # every sh on Linux has `test -O`

# mode: start, replace (ignore the cached copy), away (give up the home) or probe (succeed if there is a cache).
# table: `,SYSTEM CPU=FULL SMALLEST PROGRAM...` for each kind of host: the hashes of the full helper and of the smallest
# that will do, and what can unpack them, best first.
mode=$1 name=$2 thin_dir=$3 mask=$4 wipe=$5 table=$6 launch=$7

say() {
    printf '\001brine-%s\n' "$1"
}

# No one but this user and root may be able to swap the cache for another.
is_ours() {
    [ -d "$cache" ] && [ -O "$cache" ] && [ ! -h "$cache" ] || return
    [ -O "$parent" ] && [ ! -h "$parent" ] && return
    # shellcheck disable=SC2046 # split into fields
    set -- $(ls -ldn "$parent")
    [ "$3" = 0 ] || [ "$3" = "$(id -u)" ]
}

start() {
    [ "$wipe" = wipe ] || exec "$helper" "$launch"
    "$helper" "$launch"
    code=$?
    rm -f "$helper"
    rmdir "$cache" 2>/dev/null
    exit "$code"
}

refuse() {
    echo "$cache: $1" >&2
    exit 1
}

# Runs in a subshell.
receive() {
    umask "$mask"
    mkdir -p "$cache" || exit
    is_ours || refuse "it or its parent belongs to another user"
    case $(ls -ld "$parent/.") in ????????w[x-]*) refuse "anyone may write to its parent" ;; esac
    part=$helper.$$
    trap 'rm -f "$part"; rmdir "$cache" 2>/dev/null' EXIT
    chmod 755 "$cache" && echo >"$part" && chmod 755 "$part" || exit
    "$part" 2>/dev/null || refuse "programs cannot run here; is $(df -P "$cache" | sed -n '$s/.* //p') mounted noexec?"
    unpack=cat form=plain
    for program in $programs; do
        command -v "$program" >/dev/null && unpack="$program -dc" form=$program && break
    done
    say "upload $form $platform"
    read -r sent size || exit
    # What a full disk leaves unread must not be taken for the next upload.
    head -c "$sent" | { $unpack >"$part" || { cat >/dev/null; false; }; } || refuse "cannot store the helper"
    [ "$(wc -c <"$part")" -eq "$size" ] || refuse "the upload was cut short"
    "$part" install "$helper"
}

own=${HOME:-/nonexistent}
shared='/var/tmp /tmp /dev/shm'
# With an open mask the helper is for another user, who may not be let into this one's home.
if [ -d "$own" ] && [ "$mask" = 077 ]; then own=$own/.cache; else own=; fi
case $thin_dir in '') ;; /*) own=$thin_dir shared= ;; *) own=$HOME/${thin_dir#\~/} shared= ;; esac

if [ "$mode" = away ] && [ -n "$own" ]; then
    rm -f "$own/$name"/helper-*
    own='' mode=start
fi

if [ "$mode" != probe ]; then
    platform=$(uname -sm)
    case $table in *",$platform="*) ;; *) say "unsupported $platform"; exit 1 ;; esac
    hash=${table#*",$platform="}
    hash=${hash%%,*}
    full=${hash%% *} hash=${hash#* }
    programs=${hash#* } hash=${hash%% *}
fi

for parent in ${own:+"$own"} $shared; do
    cache=$parent/$name
    is_ours || continue
    [ "$mode" = probe ] && exit
    for helper in "$cache/helper-$full" "$cache/helper-$hash"; do
        [ "$mode" = start ] && [ -x "$helper" ] && [ -O "$helper" ] && say cached && start
    done
done
[ "$mode" = probe ] && exit 1

for parent in ${own:+"$own"} $shared; do
    cache=$parent/$name helper=$parent/$name/helper-$hash
    (receive) && start
    # The fault may have been that of a zstd from before its format was fixed.
    programs=gzip
done
say homeless
exit 1
