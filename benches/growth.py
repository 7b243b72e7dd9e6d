"""brine alone, at a usual size and at ten times that."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tools
from cost import Cost, measure, typical
from hosts import Host, far_away, fresh_hosts
from workload import write_files

ROUND_TRIP = 0.1
FLEET = 250
WIDTHS = [10, 25, 50, 100]
HOSTS = "Hosts, 50 states each"

Tree = Callable[[int], dict[str, str]]


@dataclass(frozen=True)
class Growth:
    what: str
    size: int
    usual: Cost
    tenfold: Cost


def states(count: int) -> dict[str, str]:
    """Each requires the one before."""
    sls = """\
{% for n in range(COUNT) %}
/srv/many/{{ n }}:
  file.managed:
    - contents: number {{ n }}
    - makedirs: true
    - require: {{ [{'file': '/srv/many/%d' % (n - 1)}] if n else [] }}
{% endfor %}"""
    return {"salt/mail.sls": sls.replace("COUNT", str(count))}


def pillar(keys: int) -> dict[str, str]:
    return {
        "pillar/mail.sls": "boxes:\n" + "".join(f"  box{n}: {{quota: {n}, owner: user{n}}}\n" for n in range(keys)),
        "salt/mail.sls": "/srv/boxes: {file.managed: [source: salt://boxes.j2, template: jinja]}",
        "salt/boxes.j2": "{% for box in pillar.boxes %}{{ salt['pillar.get']('boxes:%s:quota' % box) }}\n{% endfor %}",
    }


def recurse(count: int) -> dict[str, str]:
    files = {f"salt/site/{n // 100}/{n}": f"page {n}\n" * 100 for n in range(count)}
    return {"salt/mail.sls": "/srv/site: {file.recurse: [source: salt://site]}", **files}


MINE = {
    "pillar/mail.sls": "mine_functions: {network.get_hostname: []}",
    "salt/mail.sls": "/srv/nodes: {file.managed: [source: salt://nodes.j2, template: jinja]}",
    "salt/nodes.j2": "{{ salt['mine.get']('*', 'network.get_hostname').values() | join(' ') }}",
}


@dataclass(frozen=True)
class Bench:
    brine: Path
    runs: int

    def repeat(self, command: list[str], folder: Path) -> Cost:
        return typical([measure(command, folder) for _ in range(self.runs)])

    def nothing_to_change(self, hosts: list[Host], files: dict[str, str], *flags: str) -> Cost:
        """For the usual tree with these files over it."""
        with TemporaryDirectory(prefix="bench-") as scratch:
            folder = Path(scratch)
            apply = tools.for_salt(self.brine, folder, hosts).apply
            write_files(folder, files)
            measure(apply, folder)
            # This flag makes a change a failure.
            return self.repeat([*apply, "--detailed-exitcode", *flags], folder)

    def check(self, count: int) -> Cost:
        """Each host has an entry in the top file of pillar, and 20 secrets."""
        secrets = "{% for n in range(20) %}\nbox{{ n }}_password: {{ (grains.id ~ n) | md5 }}\n{% endfor %}"
        top = "base:\n  '*': [mail]\n" + "".join(f"  node{n}: [own]\n" for n in range(count))
        with TemporaryDirectory(prefix="bench-") as scratch:
            folder = Path(scratch)
            tools.for_salt(self.brine, folder, [])
            write_files(folder, {"pillar/top.sls": top, "pillar/own.sls": secrets})
            (folder / "roster").write_text(json.dumps({f"node{n}": "192.0.2.1" for n in range(count)}, indent=1))
            return measure([str(self.brine), "check", "--config-dir", scratch], folder)

    def on_one_host(self, tree: Tree, size: int) -> Cost:
        with fresh_hosts(1) as hosts:
            return self.nothing_to_change(hosts, tree(size))

    def growth(self) -> Iterator[Growth]:
        def grow(what: str, size: int, cost: Callable[[int], Cost]) -> Growth:
            print(what, file=sys.stderr)
            return Growth(what, size, cost(size), cost(10 * size))

        with fresh_hosts(FLEET) as hosts:
            yield grow(HOSTS, FLEET // 10, lambda count: self.nothing_to_change(hosts[:count], {}))
            yield grow(
                "Hosts that read the mine", FLEET // 10, lambda count: self.nothing_to_change(hosts[:count], MINE)
            )
        yield grow("Hosts in `brine check`", 1000, self.check)
        yield grow("States on a host", 500, partial(self.on_one_host, states))
        yield grow("Entries in pillar", 2000, partial(self.on_one_host, pillar))
        yield grow("Files in a `file.recurse`", 1000, partial(self.on_one_host, recurse))

    def latency(self) -> dict[str, Cost]:
        with fresh_hosts(1) as (near,), far_away(near, ROUND_TRIP) as far, TemporaryDirectory() as scratch:
            return {
                "`ssh HOST true`": self.repeat(tools.for_ssh(Path(scratch), [far]), Path(scratch)),
                "brine, 50 states": self.nothing_to_change([far], {}),
                "brine, 500 states": self.nothing_to_change([far], states(500)),
            }

    def widths(self) -> dict[int, tuple[Cost, Cost]]:
        """For each `--max-procs`: near hosts, and then far ones."""
        with fresh_hosts(max(WIDTHS)) as near, ExitStack() as relays:
            far = [relays.enter_context(far_away(host, ROUND_TRIP)) for host in near]

            def cost(hosts: list[Host], width: int) -> Cost:
                return self.nothing_to_change(hosts, {}, f"--max-procs={width}")

            return {width: (cost(near, width), cost(far, width)) for width in WIDTHS}

    def kept_open(self) -> dict[str, Cost]:
        with fresh_hosts(50) as hosts, TemporaryDirectory() as scratch:
            folder = Path(scratch)
            ssh = self.repeat(tools.for_ssh(folder, hosts), folder)
            ping = [*tools.for_salt(self.brine, folder, hosts).ping, "--persist=10m"]
            try:
                measure(ping, folder)
                return {"`ssh HOST true`": ssh, "brine, `test.ping`": self.repeat(ping, folder)}
            finally:
                measure([str(self.brine), "run", "persist.stop"], folder)
