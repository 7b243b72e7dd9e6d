"""A proxy for apt on loopback, which has this machine's index and the packages that were fetched beforehand."""

import json
import shlex
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


def fill(folder: Path, packages: list[str]) -> None:
    """Needs the network, and sources that use plain HTTP."""
    (folder / "partial").mkdir(parents=True, exist_ok=True)
    subprocess.run(["apt-get", "-qq", "update"], check=True)

    def addresses(*words: str) -> list[list[str]]:
        command = ["apt-get", "--yes", "--print-uris", "-o", f"Dir::Cache::archives={folder}/partial", *words]
        listing = subprocess.run(command, check=True, text=True, capture_output=True).stdout
        return [shlex.split(line)[:2] for line in listing.splitlines() if line.startswith("'")]

    (folder / "partial/partial").mkdir(exist_ok=True)
    install = ["install", "--reinstall", *packages]
    files = {address: f"{folder}/{name}" for address, name in addresses(*install)}
    for address, name in addresses("update"):
        if "InRelease" in name:
            files[address] = f"/var/lib/apt/lists/{name}"
    options = ["-o", "APT::Sandbox::User=root", "-o", f"Dir::Cache::archives={folder}"]
    subprocess.run(["apt-get", "-qq", "--download-only", *options, *install], check=True)
    (folder / "files.json").write_text(json.dumps({unquote(address): file for address, file in files.items()}))


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Gives the proxy's address."""
    files = json.loads((folder / "files.json").read_text())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            file = Path(files.get(unquote(self.path), "/nonexistent"))
            if not file.is_file():
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(file.stat().st_size))
            self.end_headers()
            self.wfile.write(file.read_bytes())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
