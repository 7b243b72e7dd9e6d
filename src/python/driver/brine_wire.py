"""Conversations with brine: a request, any number of calls back, and one outcome.

Each message is a line of JSON, and each line from brine is answered by exactly one. A conversation has a
thread of its own so that it can be set aside during a call back, but only one thread ever runs.
"""

import itertools
import json
import math
import os
import queue
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import Any, Callable, Dict

Message = Dict[str, Any]

# The key of a dictionary that stands for a value JSON cannot spell.
TAG = "\0"

current = threading.local()
_outbox: "queue.Queue[str]" = queue.Queue()
_waiting: Dict[int, "queue.Queue[Message]"] = {}
_numbers = itertools.count()


class Refused(Exception):
    """brine's answer to a call was an error."""


def _pack(value: Any) -> Any:
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else {TAG: "float", "of": repr(value)}
    if isinstance(value, (bytes, bytearray)):
        return {TAG: "bytes", "of": value.hex()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != TAG for key in value):
            return {key: _pack(item) for key, item in value.items()}
        return {TAG: "pairs", "of": _pack(value.items())}
    if isinstance(value, Iterable):
        return [_pack(item) for item in value]
    return str(value)


def _unpack(entries: Message) -> Any:
    if TAG not in entries:
        return entries
    makers: Dict[str, Callable[[Any], Any]] = {"float": float, "bytes": bytes.fromhex, "pairs": dict}
    return makers[entries[TAG]](entries["of"])


def _encode(message: Message) -> str:
    return json.dumps(_pack(message))


def call(_function: str, *args: Any, **kwargs: Any) -> Any:
    """Runs one of brine's functions."""
    if not hasattr(current, "inbox"):
        raise Refused("brine's functions cannot be called from a thread that the module started")
    number = next(_numbers)
    line = _encode({"resume": number, "call": _function, "args": args, "kwargs": kwargs})
    _waiting[number] = current.inbox
    _outbox.put(line)
    reply = current.inbox.get()
    if "failure" in reply:
        raise Refused(reply["failure"])
    return reply["answer"]


def serve(perform: Callable[[Message], Message], describe: Callable[[BaseException], Message]) -> None:
    """Answers brine until it closes the pipe."""

    def converse(request: Message) -> None:
        current.inbox = queue.Queue()
        try:
            line = _encode(perform(request))
        except BaseException as cause:  # sys.exit() in a module is a failure like any other
            line = _encode(describe(cause))
        _outbox.put(line)

    # The pipes move aside, so that nothing a module prints or starts can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", newline="\n")
    replies.write("ready\n")
    replies.flush()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())

    for line in requests:
        message = json.loads(line.decode(), object_hook=_unpack)
        if "resume" in message:
            _waiting.pop(message["resume"]).put(message)
        else:
            threading.Thread(target=converse, args=(message,), daemon=True).start()
        replies.write(_outbox.get() + "\n")
        replies.flush()
