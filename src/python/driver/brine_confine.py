"""Lets a host's Python run on the controller for `brine check`, as long as it only computes.

This keeps a well-meant module from touching the operator's machine. It is no defence against a hostile one.
"""

import contextlib
import os
import sys
from typing import Any, Container, Iterator, List, Optional, Tuple

from brine_wire import call, current

# The starts of the names of the audit events that reach outside the interpreter.
OUTSIDE = (
    "_thread.start", "_winapi.", "ctypes.dlsym", "fcntl.", "glob.", "mmap.", "open", "os.", "pathlib.", "pty.", "resource.",
    "shutil.", "signal.", "socket.", "sqlite3.", "subprocess.", "syslog.", "tempfile.", "webbrowser.", "winreg.",
)
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

# Where imports may read, besides `sys.path`.
readable: List[str] = [sys.prefix, sys.base_prefix]
_hooks: List[Any] = []


def _only_imports(event: str, arguments: Tuple[Any, ...]) -> bool:
    is_reading = event in ("os.listdir", "os.scandir") or (event == "open" and not arguments[2] & WRITING)
    if not is_reading or not isinstance(arguments[0], (str, bytes, os.PathLike)):
        return False
    # A traceback reads the module itself.
    if arguments[0] in current.own_files:
        return True
    path = os.path.abspath(os.fsdecode(arguments[0])) + os.sep
    return path.startswith(tuple(os.path.join(os.path.abspath(folder), "") for folder in [*readable, *sys.path]))


def _watch(event: str, arguments: Tuple[Any, ...]) -> None:
    if getattr(current, "is_confined", False) and event.startswith(OUTSIDE) and not _only_imports(event, arguments):
        current.need = f"{event}({arguments[0]!r})" if arguments and isinstance(arguments[0], str) else event
        raise PermissionError(f"{event} needs the host")


def take_need() -> Optional[str]:
    """What was refused since the last time."""
    need: Optional[str] = vars(current).pop("need", None)
    return need


@contextlib.contextmanager
def _setting(is_confined: bool) -> Iterator[None]:
    before, current.is_confined = getattr(current, "is_confined", False), is_confined
    try:
        yield
    finally:
        current.is_confined = before


def lifted() -> "contextlib._GeneratorContextManager[None]":
    """For brine's own work."""
    return _setting(False)


@contextlib.contextmanager
def confined(own_files: Container[str]) -> Iterator[None]:
    """A refusal spoils the result even if the module has caught it."""
    if not hasattr(sys, "addaudithook"):
        call("python.needs_host", "lack of Python 3.8 here")
    if not _hooks:
        _hooks.append(_watch)
        sys.addaudithook(_watch)
    current.own_files = own_files
    try:
        with _setting(True):
            yield
    except ImportError as cause:
        if (cause.name or "").split(".")[0] != "salt":
            current.need = f"the library {cause.name}"
        raise
    finally:
        need = take_need()
        if need:
            call("python.needs_host", need)
