"""How each tool is installed, told about the hosts, and called."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import workload
from hosts import Host, introduce

PEERS = ["salt-ssh", "pyinfra", "mitogen", "ansible"]
REQUIREMENTS = Path(__file__).with_name("peers.txt")
AT_ONCE = 25
"""salt-ssh's default, and brine's."""


@dataclass(frozen=True)
class Commands:
    ping: list[str]
    apply: list[str]


def install_peers(environment: Path) -> None:
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    pip = [str(environment / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--requirement", str(REQUIREMENTS)], check=True)


def for_ssh(folder: Path, hosts: list[Host]) -> list[str]:
    introduce(folder, hosts)
    (folder / "names").write_text("".join(f"{host.name}\n" for host in hosts))
    return ["xargs", "--arg-file=names", f"--max-procs={AT_ONCE}", "-I@", "ssh", "-F", "ssh_config", "@", "true"]


def for_salt(program: Path, folder: Path, hosts: list[Host]) -> Commands:
    introduce(folder, hosts)
    workload.write_for_salt(folder)
    # With no network, these would only wait.
    quick = {"enable_fqdns_grains": False, "metadata_server_grains": False}
    master = {
        "root_dir": str(folder / "state"),
        "roster_file": str(folder / "roster"),
        "file_roots": {"base": [str(folder / "salt")]},
        "pillar_roots": {"base": [str(folder / "pillar")]},
        "ssh_minion_opts": quick,
        **quick,
    }
    (folder / "master").write_text(json.dumps(master, indent=1))
    start = [str(program), "--config-dir", str(folder), "*"]
    return Commands([*start, "test.ping"], [*start, "state.apply"])


def for_ansible(environment: Path, folder: Path, hosts: list[Host], mitogen: bool) -> Commands:
    introduce(folder, hosts)
    workload.write_for_ansible(folder)
    lines = ["[defaults]", f"forks={AT_ONCE}", "interpreter_python=/usr/bin/python3", "remote_tmp=/tmp/ansible"]
    if mitogen:
        (package,) = environment.glob("lib/python*/site-packages/ansible_mitogen")
        lines += ["strategy=mitogen_linear", f"strategy_plugins={package}/plugins/strategy"]
    lines += ["[ssh_connection]", "pipelining=true", f"ssh_common_args=-F {folder}/ssh_config"]
    (folder / "ansible.cfg").write_text("\n".join(lines))
    inventory = "--inventory=" + "".join(f"{host.name}," for host in hosts)
    return Commands(
        [str(environment / "bin/ansible"), inventory, "--module-name=ping", "all"],
        [str(environment / "bin/ansible-playbook"), inventory, "play.yml"],
    )


def for_pyinfra(environment: Path, folder: Path, hosts: list[Host]) -> Commands:
    introduce(folder, hosts)
    workload.write_for_pyinfra(folder)
    reach = {"ssh_config_file": str(folder / "ssh_config"), "ssh_known_hosts_file": str(folder / "known_hosts")}
    (folder / "nodes.py").write_text(f"nodes = {[(host.name, reach) for host in hosts]!r}")
    start = [str(environment / "bin/pyinfra"), "--yes", f"--parallel={AT_ONCE}", "nodes.py"]
    return Commands([*start, "exec", "--", "true"], [*start, "deploy.py"])


def for_peer(name: str, environment: Path, folder: Path, hosts: list[Host]) -> Commands:
    if name == "salt-ssh":
        return for_salt(environment / "bin/salt-ssh", folder, hosts)
    if name == "pyinfra":
        return for_pyinfra(environment, folder, hosts)
    return for_ansible(environment, folder, hosts, mitogen=name == "mitogen")
