#!/bin/sh
# Stands in for dpkg under apt. Only apt's last call differs: it leaves the triggers of idle packages pending.
# shellcheck disable=SC2086 # package names are split into words
case " $* " in *' --configure --pending '*) ;; *) exec /usr/bin/dpkg "$@" ;; esac

look() {
    # shellcheck disable=SC2016 # dpkg-query fills these in
    all=$(dpkg-query --show --showformat '${db:Status-Status} ${binary:Package}\n') || exit
    unpacked='' triggered='' other=''
    for entry in $(printf '%s\n' "$all" | sed -E '/^(installed|config-files|not-installed) /d; s/ /=/'); do
        case $entry in unpacked=*) unpacked="$unpacked ${entry#*=}" ;; triggers-pending=*)
            case ${entry#*=} in IDLE_PACKAGES) ;; *) triggered="$triggered ${entry#*=}" ;; esac ;;
        *) other=yes ;;
        esac
    done
}

for word; do
    shift
    case $word in --configure | --pending) ;; *) set -- "$@" "$word" ;; esac
done

look
if [ -z "$other" ] && [ -n "$unpacked" ]; then
    /usr/bin/dpkg "$@" --no-triggers --configure $unpacked || {
        code=$?
        /usr/bin/dpkg "$@" --triggers-only --pending
        exit "$code"
    }
    look
    if [ -n "$triggered" ]; then
        /usr/bin/dpkg "$@" --triggers-only $triggered || exit
        look
    fi
fi
[ -z "$unpacked$triggered$other" ] || exec /usr/bin/dpkg "$@" --configure --pending
