#!/usr/bin/env python3
"""Measures brine beside ssh and its peers, on throw-away hosts. Needs root on Debian or Ubuntu.

It builds brine and installs the peers under target/, unless $BRINE names a binary and $PEERS a virtual environment.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

import manual
import mirror
import servers
import tools
from compare import compare, setups_of
from growth import Bench

PROJECT = Path(__file__).resolve().parent.parent
PACKAGES = PROJECT / "target/bench-packages"
PARTS = ["compare", "servers", "growth"]
PREPARED = "BRINE_BENCH_PREPARED"


def peer_names(text: str) -> list[str]:
    names = [name for name in text.split(",") if name != "none"]
    if not set(names) <= set(tools.PEERS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(tools.PEERS)} or none")
    return names


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1")
    return int(text)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="one part of the benchmark")
    parser.add_argument("--peers", type=peer_names, default=tools.PEERS, help=f"of {','.join(tools.PEERS)}, or none")
    parser.add_argument("--hosts", type=lambda text: list(map(positive, text.split(","))), default=[1, 10, 100])
    parser.add_argument("--runs", type=positive, default=3, help="of brine and ssh, for a median (default: 3)")
    parser.add_argument("--peer-runs", type=positive, default=1, help="of each peer (default: 1)")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md and its chart")
    return parser.parse_args()


def prepare(needs_peers: bool, needs_packages: bool) -> None:
    """Does all that needs the network, and starts again in a private one, where only the hosts can be reached."""
    packages = ["openssh-server", "openssh-client", "iproute2", "sudo", "time", "python3-venv"]
    packages += ["git", "postgresql", "systemd", "systemd-sysv"] * needs_packages
    subprocess.run([str(PROJECT / "scripts/install-packages"), *packages], check=True)
    if "BRINE" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=PROJECT, check=True)
    if needs_peers and "PEERS" not in os.environ:
        tools.install_peers(PROJECT / "target/peers")
    if needs_packages:
        mirror.fill(PACKAGES, servers.PACKAGES)
    os.environ[PREPARED] = "yes"
    os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv])


def main() -> None:
    asked = read_arguments()
    if os.geteuid() != 0:
        raise RuntimeError("throw-away hosts need root")
    parts = [asked.only] if asked.only else PARTS
    if PREPARED not in os.environ:
        prepare(asked.only != "growth" and bool(asked.peers), "servers" in parts)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    brine = Path(os.environ.get("BRINE", PROJECT / "target/release/brine")).absolute()
    peers = Path(os.environ.get("PEERS", PROJECT / "target/peers")).absolute()

    def show(tables: dict[str, str]) -> None:
        print(*tables.values(), sep="\n", flush=True)
        if asked.write:
            manual.update(tables)

    setups = setups_of(brine, peers, asked.peers)
    if "compare" in parts:
        results = compare(setups, asked.hosts, asked.runs, asked.peer_runs)
        show(manual.comparison(results))
        if asked.write:
            manual.PAGE.with_suffix(".svg").write_text(manual.picture(results))
    if "servers" in parts:
        show({"provisioning": manual.ratios(servers.provision(setups, PACKAGES))})
        show({"stack": manual.ratios(servers.settled(setups, asked.runs))})
    if "growth" in parts:
        bench = Bench(brine, asked.runs)
        show(manual.scaling(list(bench.growth())))
        show({"latency": manual.times(bench.latency()), "persist": manual.times(bench.kept_open())})
        show({"widths": manual.widths(bench.widths())})


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"benches/run.py: {failure}")
