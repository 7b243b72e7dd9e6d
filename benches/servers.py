"""A bare server's first apply, and a settled stack, on hosts with systemd."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import mirror
import tools
import workload
from compare import Setup
from cost import Cost, measure, typical
from hosts import Host, fresh_hosts
from workload import State, guarded, package

TOOLS = "bc cowsay entr ethtool figlet fping hdparm iftop inotify-tools jo lftp ncal nload traceroute units xxhash"
SERVICES = ["memcached", "lighttpd", "beanstalkd", "tinyproxy"]
PACKAGES = [name for place, service in enumerate(SERVICES) for name in [*TOOLS.split()[place::4], service]]
FLOOR, AGGREGATING = "one apt transaction", "brine with `state_aggregate`"

STACK_SETUP = r"""set -e
systemctl start postgresql
python3 -m venv /srv/venv
for n in 0 1 2 3 4; do
    about=$(echo /srv/venv/lib/*/site-packages)/part$n-1.0.dist-info
    mkdir $about; printf 'Metadata-Version: 2.1\nName: part%s\nVersion: 1.0\n' $n >$about/METADATA
done
for n in 0 1; do
    git init -qb main /srv/origin$n
    git -C /srv/origin$n -c user.name=bench -c user.email=bench@example.com commit -qm first --allow-empty
done
for n in 0 1 2 3 4 5; do
    printf '[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/app$n.service
done
systemctl daemon-reload; echo ready"""


def setting(name: str) -> State:
    path, line = f"/etc/site-{name}.conf", f"# settings of {name}"
    return State(
        ("file.managed", {"name": path, "contents": line}),
        ("copy", {"dest": path, "content": f"{line}\n"}),
        ("files.line", {"path": path, "line": line}),
        f"grep -x '{line}' {path}",
    )


def service(name: str, restarts: bool) -> State:
    watch: dict[str, object] = {"watch": [{"file": f"/etc/site-{name}.conf"}]} if restarts else {}
    return State(
        ("service.running", {"name": name, "enable": True, **watch}),
        ("systemd_service", {"name": name, "enabled": True, "state": "restarted" if restarts else "started"}),
        ("server.service", {"service": name, "enabled": True, "restarted": restarts}),
        f"systemctl is-active {name} && systemctl is-enabled {name}",
    )


def provisioning() -> Iterator[State]:
    for name in PACKAGES:
        yield from [package(name), setting(name)]
        if name in SERVICES:
            yield service(name, restarts=True)


def in_postgres(function: str, operation: str, name: str) -> State:
    """ansible-core has no module for PostgreSQL, so it gets a guarded command."""
    catalog, column, verb = ("pg_roles", "rolname", "user") if operation == "role" else ("pg_database", "datname", "db")
    proof = f"runuser -u postgres -- psql -Atc 'SELECT {column} FROM {catalog}' | grep -x {name}"
    return State(
        (function, {"name": name}),
        ("shell", {"cmd": f"{proof} || runuser -u postgres -- create{verb} {name}"}),
        (f"postgres.{operation}", {operation: name, "_su_user": "postgres"}),
        proof,
    )


def requirement(name: str) -> State:
    return State(
        ("pip.installed", {"name": f"{name}==1.0", "bin_env": "/srv/venv"}),
        ("pip", {"name": f"{name}==1.0", "virtualenv": "/srv/venv"}),
        ("pip.packages", {"packages": [f"{name}==1.0"], "virtualenv": "/srv/venv"}),
        f"/srv/venv/bin/pip show {name}",
    )


def checkout(number: int) -> State:
    origin, target = f"/srv/origin{number}", f"/srv/checkout{number}"
    return State(
        ("git.latest", {"name": origin, "target": target, "rev": "main"}),
        ("git", {"repo": origin, "dest": target, "version": "main"}),
        ("git.repo", {"src": origin, "dest": target, "branch": "main"}),
        f"git -C {target} rev-parse HEAD",
    )


def stack() -> Iterator[State]:
    """A guard stands between any two others, as far as there are guards."""
    others = [
        *(in_postgres("postgres_user.present", "role", f"role{number}") for number in range(10)),
        *(in_postgres("postgres_database.present", "database", f"shop{number}") for number in range(3)),
        *(requirement(f"part{number}") for number in range(5)),
        *map(checkout, range(2)),
        *(service(f"app{number}", restarts=False) for number in range(6)),
    ]
    for number, state in enumerate(others):
        yield from [state, guarded(f"/srv/done{number}")] if number < 20 else [state]


def provision(setups: dict[str, Setup], packages: Path) -> dict[str, Cost]:
    states, costs = list(provisioning()), {}
    for tool in [FLOOR, "brine", AGGREGATING, *list(setups)[1:]]:
        print(f"{tool} on a bare server", file=sys.stderr)
        with mirror.serving(packages) as proxy, fresh_hosts(1, "--systemd") as (host,), TemporaryDirectory() as scratch:
            folder = Path(scratch)
            host.shell(
                f"echo 'Acquire::http::Proxy \"{proxy}\";' >/etc/apt/apt.conf.d/99bench; rm -f /usr/sbin/policy-rc.d;"
                f"systemctl is-system-running --wait; apt-get -qq purge {' '.join(PACKAGES)}"
            )
            command = by_hand(folder, host) if tool == FLOOR else setups.get(tool, setups["brine"])(folder, [host]).apply
            workload.write_all(folder, states, refreshes=True)
            if tool == AGGREGATING:
                (folder / "pillar/mail.sls").write_text("state_aggregate: [pkg]")
            costs[tool] = measure(command, folder)
            workload.prove(host, states)
    return costs


def by_hand(folder: Path, host: Host) -> list[str]:
    tools.for_ssh(folder, [host])
    script = [
        "apt-get -qq update",
        f"DEBIAN_FRONTEND=noninteractive apt-get -qq install {' '.join(PACKAGES)}",
        *(f"echo '# settings of {name}' >/etc/site-{name}.conf" for name in PACKAGES),
        f"systemctl restart {' '.join(SERVICES)}",
    ]
    return ["ssh", "-F", "ssh_config", host.name, " && ".join(script)]


def settled(setups: dict[str, Setup], runs: int) -> dict[str, Cost]:
    states = list(stack())
    with fresh_hosts(1, "--systemd") as (host,), TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "ready" not in host.shell(f"systemctl is-system-running --wait; {STACK_SETUP}"):
            raise RuntimeError("the stack could not be set up")
        costs = {"`ssh HOST true`": typical([measure(tools.for_ssh(folder, [host]), folder) for _ in range(runs)])}
        for tool, set_up in setups.items():
            print(f"{tool} on a settled stack", file=sys.stderr)
            commands = set_up(folder, [host])
            workload.write_all(folder, states, refreshes=False)
            # brine comes first, and settles the stack.
            measure(commands.apply if tool == "brine" else commands.ping, folder)
            # The flag makes a change a failure.
            command, times = ([*commands.apply, "--detailed-exitcode"], runs) if tool == "brine" else (commands.apply, 1)
            costs[tool] = typical([measure(command, folder) for _ in range(times)])
            workload.prove(host, states)
    return costs
