"""Throw-away hosts behind real sshds, and a slow link to them."""

import asyncio
import json
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

TEST_HOST = Path(__file__).resolve().parent.parent / "scripts/test-host"


@dataclass(frozen=True)
class Host:
    name: str
    folder: Path
    address: str
    port: int

    @property
    def key(self) -> Path:
        return self.folder / "key"

    def known_hosts_line(self) -> str:
        return f"[{self.address}]:{self.port} {(self.folder / 'host_key.pub').read_text()}"

    def shell(self, script: str) -> str:
        """Runs beside sshd, so that no tool is believed about its own work."""
        command = [str(TEST_HOST), "exec", str(self.folder), "sh", "-c", script]
        return subprocess.run(command, check=False, text=True, capture_output=True).stdout


@contextmanager
def fresh_hosts(count: int, *options: str) -> Iterator[list[Host]]:
    with TemporaryDirectory(prefix="hosts-") as scratch, ExitStack() as running:
        keepers: list[subprocess.Popen[str]] = []

        def boot(number: int) -> Host:
            name = f"node{number:03}"
            folder = Path(scratch, name)
            command = [str(TEST_HOST), "start", "--ssh", "--sftp", *options, "--name", name, str(folder)]
            keeper = running.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            keepers.append(keeper)
            if not keeper.stdout or keeper.stdout.readline() != "ready\n":
                raise RuntimeError(f"{name} did not start")
            return Host(name, folder, (folder / "address").read_text().strip(), int((folder / "port").read_text()))

        try:
            with ThreadPoolExecutor(8) as pool:
                hosts = list(pool.map(boot, range(1, count + 1)))
            yield hosts
        finally:
            # A host ends with its input, and this ends them all at once.
            for keeper in keepers:
                if keeper.stdin:
                    keeper.stdin.close()


def introduce(folder: Path, hosts: list[Host]) -> None:
    """Writes the known_hosts, ssh_config and Salt roster that lead to these hosts."""
    known = folder / "known_hosts"
    known.write_text("".join(host.known_hosts_line() for host in hosts))
    blocks = [
        f"Host {host.name}\n HostName {host.address}\n Port {host.port}\n IdentityFile {host.key}\n" for host in hosts
    ]
    # OpenSSH's own choice of key exchange would make it look three times as slow.
    blocks.append(f"Host *\n User root\n UserKnownHostsFile {known}\n KexAlgorithms curve25519-sha256\n")
    (folder / "ssh_config").write_text("".join(blocks))
    shared = {"user": "root", "ssh_options": [f"UserKnownHostsFile={known}", "KexAlgorithms=curve25519-sha256"]}
    roster = {host.name: {"host": host.address, "port": host.port, "priv": str(host.key), **shared} for host in hosts}
    (folder / "roster").write_text(json.dumps(roster, indent=1))


@contextmanager
def far_away(host: Host, round_trip: float) -> Iterator[Host]:
    """The same host, through a relay that holds everything back by half of `round_trip` seconds each way."""
    loop = asyncio.new_event_loop()

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await source.read(1 << 16):
                loop.call_later(round_trip / 2, sink.write, data)
        loop.call_later(round_trip / 2, sink.close)

    async def join(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_host, to_host = await asyncio.open_connection(host.address, host.port)
        await asyncio.gather(carry(from_client, to_host), carry(from_host, to_client))

    async def last_goodbyes() -> None:
        await asyncio.sleep(round_trip)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    server = loop.run_until_complete(asyncio.start_server(join, "127.0.0.1", 0))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield replace(host, address="127.0.0.1", port=server.sockets[0].getsockname()[1])
    finally:
        asyncio.run_coroutine_threadsafe(last_goodbyes(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
