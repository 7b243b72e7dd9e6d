"""What brine asks of Python: a function, a state, grains, an external pillar or a `#!py` file."""

import collections
import inspect
import logging
import os
import sys
import traceback
from collections.abc import Mapping
from typing import Any, Callable, Dict, List

import brine_salt
from brine_loader import Missing, Session, TreeImporter, run_source, tree_files
from brine_wire import Message, Refused, call, current, serve

# The sessions kept. An older one is set up again if it is still in use, and loses only its `__context__`.
MAX_SESSIONS = 256

sessions: "collections.OrderedDict[str, Session]" = collections.OrderedDict()


def run_function(session: Session, request: Message) -> Any:
    return request["found"](*request["args"], **request["kwargs"])


def run_state(session: Session, request: Message) -> Any:
    function, arguments = request["found"], request["kwargs"]
    # Passes change the pillar, and a walk has one session for all of them.
    session.pillar.forget()
    session.opts["test"] = request["test"]
    low = {**arguments, **request["low"]}
    module = getattr(inspect.unwrap(function), "__globals__", {})
    module.update(__low__=low, __env__=low["__env__"], __user__=None)
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        # Any state may be given a name and an environment, and `mod_watch` is given whatever its state was.
        spare = arguments if request["function"].endswith(".mod_watch") else ("saltenv", "name")
        arguments = {name: value for name, value in arguments.items() if name in parameters or name not in spare}
    usual = None if request["umask"] is None else os.umask(request["umask"])
    try:
        return function(**arguments)
    finally:
        if usual is not None:
            os.umask(usual)


def gather_grains(session: Session, request: Message) -> Any:
    grains: Dict[Any, Any] = {}
    for stem in session.stems("grains"):
        try:
            functions = session.functions_of("grains", stem)
        except Missing:  # its __virtual__ says that it is for other hosts
            continue
        for full_name, function in sorted(functions.items()):
            wanted = inspect.signature(function).parameters
            offered = {"grains": collections.ChainMap(grains, session.grains), "proxy": None}
            try:
                found = function(**{name: value for name, value in offered.items() if name in wanted})
            except ImportError:
                raise
            except Exception as cause:  # Salt goes on too, and trees lean on that
                logging.getLogger(stem).warning("no grains from %s: %s", full_name, describe(cause)["error"])
                continue
            grains.update(found if isinstance(found, Mapping) else {})
    return grains


def render(session: Session, request: Message) -> Any:
    namespace = {"__name__": "brine_py_renderer"}
    run_source(namespace, request["text"], request["name"])
    variables = request["kwargs"]
    namespace.update(
        {name: session.dunders[f"__{name}__"] for name in ("salt", "grains", "pillar", "opts") if name not in namespace}
    )
    namespace.update(variables, __env__=variables["saltenv"], __sls__=variables.get("sls", ""))
    run: Any = namespace.get("run")
    if run is None:
        raise brine_salt.SaltRenderError("{} has no function run()".format(request["name"]))
    return run()


ACTIONS: Dict[str, Callable[[Session, Message], Any]] = {
    "call": run_function,
    "state": run_state,
    "exists": lambda session, request: True,
    "list": lambda session, request: session.names(request["kind"]),
    "grains": gather_grains,
    "render": render,
}


def perform(request: Message) -> Message:
    name = request["session"]
    session = sessions[name] = sessions.pop(name) if name in sessions else Session(brine_salt.utilities())
    if len(sessions) > MAX_SESSIONS:
        sessions.popitem(last=False)[1].close()
    current.session = session
    session.grains.forget()
    if "function" in request:
        try:
            request["found"] = session.find(request["kind"], request["function"])
        except Missing as missing:
            reason = describe(missing.__cause__ or missing)
            if missing.__cause__:
                reason["error"] = "{}: {}".format(missing, reason["error"])
            return {"missing": True, **reason}
    return {"result": ACTIONS[request["action"]](session, request)}


def describe(cause: BaseException) -> Message:
    """An exception as a message and the last line of the tree's own code that it passed."""
    frames: List[Any] = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(cause.__traceback__)]
    text = str(cause)
    if isinstance(cause, SyntaxError):
        frames.append((cause.filename, cause.lineno))
        text = cause.msg
    plain = isinstance(cause, (Missing, Refused, brine_salt.SaltException))
    outcome: Message = {"error": text if plain else f"{type(cause).__name__}: {text}"}
    for file, line in frames:
        if file in tree_files:
            outcome.update(file=file, line=line)
    if isinstance(cause, ImportError):
        is_salts = (cause.name or "").split(".")[0] == "salt"
        outcome["hint"] = (
            "brine stands in for only a few of Salt's modules; use Python's own library"
            if is_salts
            else "install it for " + sys.executable
        )
    return outcome


class BrineLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(current, "inbox"):
            call("log.error" if record.levelno >= logging.ERROR else "log.warning", self.format(record))


def main() -> None:
    brine_salt.install()
    sys.meta_path.append(TreeImporter())
    handler = BrineLog(logging.WARNING)
    # A call back sets this thread aside, and it must not hold a lock meanwhile.
    handler.lock = None
    handler.handle = handler.emit  # type: ignore[assignment]
    logging.getLogger().addHandler(handler)
    # Salt adds these levels to every logger.
    for level in ("trace", "garbage", "profile"):
        setattr(logging.Logger, level, logging.Logger.debug)
    serve(perform, describe)
