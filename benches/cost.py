"""What one command costs the controller."""

import os
import subprocess
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    """Of the command and its children, without the hosts."""
    memory_bytes: float
    """The peak of its largest process."""
    wire_bytes: float
    """Both ways, with TCP's and IP's headers."""


def bytes_on_loopback() -> int:
    return int(Path("/proc/net/dev").read_text().split(" lo:")[1].split()[0])


def measure(command: list[str], folder: Path) -> Cost:
    """Runs it in `folder`, which is also its home. It must succeed."""
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    log, peak = folder / "log", folder / "peak"
    # A child of this process would start with this one's peak of memory.
    timed = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
    with log.open("w") as output:
        sent, began = bytes_on_loopback(), time.monotonic()
        child = subprocess.Popen(
            timed, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, child.returncode, used = os.wait4(child.pid, 0)
        seconds = time.monotonic() - began
    if child.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{log.read_text()[-3000:]}")
    return Cost(seconds, used.ru_utime + used.ru_stime, int(peak.read_text()) * 1024, bytes_on_loopback() - sent)


def typical(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*map(astuple, costs))))
