"""brine beside ssh and the peers, on new hosts for every run."""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tools
import workload
from cost import Cost, measure, typical
from hosts import Host, fresh_hosts

FIRST_PING, PING, FIRST_APPLY, CHECK = SCENARIOS = ["First ping", "Ping", "First apply", "Nothing to change"]
MOST_HOSTS_FOR_PEERS = 10

Results = dict[tuple[str, int, str], Cost]
"""By tool, number of hosts and scenario."""
Setup = Callable[[Path, list[Host]], tools.Commands]


def play(commands: tools.Commands, folder: Path, hosts: list[Host]) -> dict[str, Cost]:
    costs = {FIRST_PING: measure(commands.ping, folder), PING: measure(commands.ping, folder)}
    costs[FIRST_APPLY] = measure(commands.apply, folder)
    before = list(map(workload.stamps, hosts))
    costs[CHECK] = measure(commands.apply, folder)
    if list(map(workload.stamps, hosts)) != before:
        raise RuntimeError(f"{commands.apply[0]} wrote a file when there was nothing to change")
    for host in hosts:
        workload.prove(host)
    return costs


def setups_of(brine: Path, environment: Path, peers: list[str]) -> dict[str, Setup]:
    """brine comes first."""
    setups: dict[str, Setup] = {"brine": partial(tools.for_salt, brine)}
    return setups | {peer: partial(tools.for_peer, peer, environment) for peer in peers}


def compare(setups: dict[str, Setup], sizes: list[int], runs: int, peer_runs: int) -> Results:
    samples: dict[tuple[str, int, str], list[Cost]] = defaultdict(list)
    for tool, set_up in setups.items():
        with TemporaryDirectory(prefix="bench-") as scratch:
            folder = Path(scratch)
            # What a tool builds once on the controller, such as Salt's payload, is not counted.
            with fresh_hosts(1) as hosts:
                measure(set_up(folder, hosts).ping, folder)
            own = tool == "brine"
            for size in [size for size in sizes if own or size <= MOST_HOSTS_FOR_PEERS] * (runs if own else peer_runs):
                print(f"{tool} on {size}", file=sys.stderr)
                with fresh_hosts(size) as hosts:
                    for scenario, cost in play(set_up(folder, hosts), folder, hosts).items():
                        samples[tool, size, scenario].append(cost)
                    if own:
                        samples["ssh", size, PING].append(measure(tools.for_ssh(folder, hosts), folder))
    return {key: typical(costs) for key, costs in samples.items()}
