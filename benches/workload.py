"""The 50 states that every tool applies, in each tool's own words, and what they must leave on a host."""

import hashlib
import json
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from hosts import Host

Call = tuple[str, dict[str, object]]

OWNER = "mailroom"
OWNER_ID = 3100
QUEUES = {f"queue{number}": {"port": 7100 + number, "depth": 50 * (number + 1)} for number in range(24)}
RELAYS = [f"relay{number}.example.com" for number in range(12)]
SETTINGS = {"queues": QUEUES, "relays": RELAYS}
TEMPLATE = """\
# {{ queue }} on {{ node }}
port {{ mail.queues[queue].port }}
depth {{ mail.queues[queue].depth }}
relays{% for relay in mail.relays %} {{ loop.index }}:{{ relay | upper }}{% endfor %};
large {{ 'yes' if mail.queues[queue].depth > 600 else 'no' }};
"""
TABLES = {f"table{size}": random.Random(size).randbytes(size * 512).hex() for size in (1, 2, 16, 64, 200)}


@dataclass(frozen=True)
class State:
    salt: Call
    ansible: Call
    pyinfra: Call
    proof: str
    """A shell command that succeeds once the state holds. $node is the host's name."""


def package(name: str) -> State:
    return State(
        ("pkg.installed", {"name": name}),
        ("apt", {"name": name}),
        ("apt.packages", {"packages": [name]}),
        f"dpkg -s {name}",
    )


def account() -> Iterator[State]:
    yield State(
        ("group.present", {"name": OWNER, "gid": OWNER_ID}),
        ("group", {"name": OWNER, "gid": OWNER_ID}),
        ("server.group", {"group": OWNER, "gid": OWNER_ID}),
        f"grep ^{OWNER}:x:{OWNER_ID}: /etc/group",
    )
    yield State(
        ("user.present", {"name": OWNER, "uid": OWNER_ID, "gid": OWNER_ID}),
        ("user", {"name": OWNER, "uid": OWNER_ID, "group": OWNER}),
        ("server.user", {"user": OWNER, "uid": OWNER_ID, "group": OWNER, "create_home": True}),
        f"grep ^{OWNER}:x:{OWNER_ID}:{OWNER_ID}: /etc/passwd",
    )


def owned(path: str, mode: str) -> str:
    return f"[ $(stat -c %U:%a {path}) = {OWNER}:{mode} ]"


def directory(path: str) -> State:
    return State(
        ("file.directory", {"name": path, "user": OWNER, "mode": "0750"}),
        ("file", {"path": path, "state": "directory", "owner": OWNER, "mode": "0750"}),
        ("files.directory", {"path": path, "user": OWNER, "mode": "750"}),
        owned(path, "750"),
    )


def queue_file(queue: str) -> State:
    path, settings = f"/srv/mail/queues/{queue}", QUEUES[queue]
    relays = "".join(f" {number}:{relay.upper()}" for number, relay in enumerate(RELAYS, 1))
    large = "yes" if settings["depth"] > 600 else "no"
    text = f"# {queue} on $node\nport {settings['port']}\ndepth {settings['depth']}\nrelays{relays};\nlarge {large};"
    rendering = {"source": "salt://queue.j2", "template": "jinja", "context": {"queue": queue}}
    return State(
        ("file.managed", {"name": path, "user": OWNER, "mode": "0600", **rendering}),
        ("template", {"dest": path, "src": f"{queue}.j2", "owner": OWNER, "mode": "0600"}),
        ("render", {"dest": path, "src": "queue.j2", "user": OWNER, "mode": "600", "queue": queue}),
        f'{owned(path, "600")} && [ "$(cat {path})" = "{text}" ]',
    )


def table(name: str) -> State:
    path, digest = f"/srv/mail/tables/{name}", hashlib.sha256(TABLES[name].encode()).hexdigest()
    return State(
        ("file.managed", {"name": path, "source": f"salt://{name}", "user": OWNER, "mode": "0644"}),
        ("copy", {"dest": path, "src": name, "owner": OWNER, "mode": "0644"}),
        ("files.put", {"dest": path, "src": name, "user": OWNER, "mode": "644"}),
        f"{owned(path, '644')} && sha256sum {path} | grep ^{digest}",
    )


def link(queue: str) -> State:
    path, target = f"/srv/mail/enabled/{queue}", f"/srv/mail/queues/{queue}"
    return State(
        ("file.symlink", {"name": path, "target": target}),
        ("file", {"path": path, "src": target, "state": "link"}),
        ("files.link", {"path": path, "target": target}),
        f"[ $(readlink {path}) = {target} ]",
    )


def login_setting(name: str, value: int) -> State:
    path, pattern, line = "/etc/login.defs", f"^{name}.*", f"{name} {value}"
    return State(
        ("file.replace", {"name": path, "pattern": pattern, "repl": line, "backup": False}),
        ("lineinfile", {"path": path, "regexp": pattern, "line": line}),
        ("files.line", {"path": path, "line": pattern, "replace": line}),
        f"grep -x '{line}' {path}",
    )


def guarded(path: str) -> State:
    guard, action = f"test -s {path}", f"echo once >>{path}"
    return State(
        ("cmd.run", {"name": action, "unless": guard}),
        ("shell", {"cmd": f"{guard} || {action}"}),
        ("server.shell", {"commands": [f"{guard} || {action}"]}),
        f'[ "$(cat {path})" = once ]',
    )


FOLDERS = ["", "/queues", "/tables", "/enabled", "/in", "/out", "/held", "/bounced", "/log", "/tmp"]
STATES = [
    *map(package, ["openssh-server", "bash"]),
    *account(),
    *(directory(f"/srv/mail{folder}") for folder in FOLDERS),
    *map(queue_file, QUEUES),
    *map(table, TABLES),
    *map(link, list(QUEUES)[:4]),
    login_setting("LOGIN_RETRIES", 3),
    login_setting("LOGIN_TIMEOUT", 30),
    guarded("/srv/mail/opened"),
]


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_for_salt(folder: Path, states: list[State] = STATES) -> None:
    lines = []
    for number, (function, arguments) in enumerate(state.salt for state in states):
        lines += [f"mail{number}:", f"  {function}:"]
        lines += [f"    - {name}: {json.dumps(value)}" for name, value in arguments.items()]
    top = "base: {'*': [mail]}\n"
    template = "{% set mail, node = pillar.mail, grains.host -%}\n" + TEMPLATE
    write_files(folder / "salt", {"top.sls": top, "mail.sls": "\n".join(lines), "queue.j2": template, **TABLES})
    write_files(folder / "pillar", {"top.sls": top, "mail.sls": json.dumps({"mail": SETTINGS}, indent=1)})


def write_for_ansible(folder: Path, states: list[State] = STATES) -> None:
    tasks = [dict([state.ansible]) for state in states]
    variables = {"mail": SETTINGS, "node": "{{ inventory_hostname }}"}
    play = {"hosts": "all", "gather_facts": False, "vars": variables, "tasks": tasks}
    templates = {f"{queue}.j2": f"{{% set queue = '{queue}' -%}}\n{TEMPLATE}" for queue in QUEUES}
    write_files(folder, {"play.yml": json.dumps([play], indent=1), **templates, **TABLES})


def write_for_pyinfra(folder: Path, states: list[State] = STATES) -> None:
    lines = [
        "from pyinfra import host",
        "from pyinfra.operations import apt, files, git, pip, postgres, server",
        f"def render(**given): files.template(mail={SETTINGS!r}, node=host.name, **given)",
        *(f"{function}(**{arguments!r})" for function, arguments in (state.pyinfra for state in states)),
    ]
    write_files(folder, {"deploy.py": "\n".join(lines), "queue.j2": TEMPLATE, **TABLES})


def write_all(folder: Path, states: list[State], refreshes: bool) -> None:
    """Other states in place of the usual ones. With `refreshes`, each tool first fetches apt's index, as Salt does."""
    refresh = [State(("", {}), ("apt", {"update_cache": True}), ("apt.update", {}), "true")] * refreshes
    write_for_salt(folder, states)
    write_for_ansible(folder, refresh + states)
    write_for_pyinfra(folder, refresh + states)


def prove(host: Host, states: list[State] = STATES) -> None:
    proofs = "".join(f"{{ {state.proof}; }} >/dev/null && echo {number}\n" for number, state in enumerate(states))
    holding = host.shell(f"node={host.name}\n{proofs}").split()
    for number, state in enumerate(states):
        if str(number) not in holding:
            raise RuntimeError(f"on {host.name}, this does not hold: {state.proof}")


def stamps(host: Host) -> str:
    """Differs if any managed file has been written."""
    return host.shell("find /srv/mail /etc/login.defs ! -type d -printf '%p %i %T@\\n' | sort")
