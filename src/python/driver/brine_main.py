"""What brine asks of Python: a function, a state, grains, an external pillar or a `#!py` file."""

import collections
import contextlib
import inspect
import io
import logging
import os
import sys
import tempfile
import traceback
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, Callable, Dict, Iterator, List

import brine_borrow
import brine_confine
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
    if "mod_init" in module and low["state"] not in session.initialised and module["mod_init"](low):
        session.initialised.add(low["state"])
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        # Any state may be given a name and an environment, and `mod_watch` is given whatever its state was.
        spare = arguments if request["function"].endswith(".mod_watch") else ("saltenv", "name")
        arguments = {name: value for name, value in arguments.items() if name in parameters or name not in spare}
    usual = None if request["umask"] is None else os.umask(request["umask"])
    try:
        result = function(**arguments)
    finally:
        if usual is not None:
            os.umask(usual)
    if "__borrowed_from__" in module and isinstance(result, dict):
        said = result.get("comment") or []
        result["comment"] = [*(said if isinstance(said, list) else [said]), "Borrowed from " + module["__borrowed_from__"]]
    return result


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
                brine_confine.take_need()
                # Without the host, one grain's failure is often that of another.
                if not request.get("is_confined"):
                    logging.getLogger(stem).warning("no grains from %s: %s", full_name, describe(cause)["error"])
                continue
            grains.update(found if isinstance(found, Mapping) and not brine_confine.take_need() else {})
    return grains


def render(session: Session, request: Message) -> Any:
    namespace = {"__name__": "brine_py_renderer"}
    run_source(namespace, request["text"], request["name"], request["name"])
    variables = request["kwargs"]
    namespace.update(
        {name: session.dunders[f"__{name}__"] for name in ("salt", "grains", "pillar", "opts") if name not in namespace}
    )
    namespace.update(variables, __env__=variables["saltenv"], __sls__=variables.get("sls", ""))
    run: Any = namespace.get("run")
    if run is None:
        raise brine_salt.SaltRenderError("{} has no function run()".format(request["name"]))
    return run()


@contextlib.contextmanager
def file_client(_: Any) -> Iterator[Any]:
    """What pyobjects imports the tree's files with."""
    with tempfile.TemporaryDirectory() as folder:

        def cache_file(url: str, saltenv: str) -> str:
            text = call("cp.get_file_str", url, saltenv=saltenv)
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False, encoding="utf-8") as copy:
                copy.write(text or "")
            return copy.name if isinstance(text, str) else ""

        yield SimpleNamespace(cache_file=cache_file)


def run_renderer(session: Session, request: Message) -> Any:
    function, data, variables = request["found"], request["data"], request["kwargs"]
    module = function.__globals__
    if module.get("__borrowed_from__") == "salt.renderers.pyobjects":
        # It would ask Salt's own loader and file server.
        known = session.dunders["__context__"]["pyobjects_states"] = collections.defaultdict(list)
        for state, _, name in (state.partition(".") for state in [*session.dunders["__states__"], *call("python.lent_states")]):
            known[state].append(name)
        module["get_file_client"] = file_client
    saltenv, sls = variables.pop("saltenv"), variables.pop("sls", "")
    named = {"context": variables, "tmplpath": request["name"], **({"argline": request["words"]} if request["words"] else {})}
    result = function(io.StringIO(data) if isinstance(data, str) else data, saltenv, sls, **named)
    return result.read() if hasattr(result, "read") else result


ACTIONS: Dict[str, Callable[[Session, Message], Any]] = {
    "call": run_function,
    "state": run_state,
    "exists": lambda session, request: True,
    "list": lambda session, request: session.names(request["kind"]),
    "grains": gather_grains,
    "render": render,
    "renderer": run_renderer,
}


def perform(request: Message) -> Message:
    name = request["session"]
    session = sessions[name] = sessions.pop(name) if name in sessions else Session()
    if len(sessions) > MAX_SESSIONS:
        sessions.popitem(last=False)[1].close()
    current.session = session
    session.grains.forget()
    with brine_confine.confined(tree_files) if request.get("is_confined") else contextlib.ExitStack():
        return act(session, request)


def act(session: Session, request: Message) -> Message:
    if "function" in request:
        try:
            request["found"] = session.find(request["kind"], request["function"])
        except Missing as missing:
            reason = describe(missing.__cause__ or missing)
            if missing.__cause__:
                reason["error"] = "{}: {}".format(missing, reason["error"])
            return {"missing": True, **reason}
    # A library may try things as it is imported, and do without them.
    brine_confine.take_need()
    return {"result": ACTIONS[request["action"]](session, request)}


def describe(cause: BaseException) -> Message:
    """An exception as a message and the last line of the tree's own code that it passed."""
    frames: List[Any] = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(cause.__traceback__)]
    text = str(cause)
    if isinstance(cause, SyntaxError):
        frames.append((cause.filename, cause.lineno))
        text = cause.msg
    exceptions = sys.modules.get("salt.exceptions", brine_salt)
    plain = isinstance(cause, (Missing, Refused, brine_salt.SaltException, exceptions.SaltException))
    outcome: Message = {"error": text if plain else f"{type(cause).__name__}: {text}"}
    outcome["is_no_key"] = isinstance(cause, KeyError) and not isinstance(cause, Missing)
    # Any other library may well be on the host.
    outcome["lacks_salt"] = isinstance(cause, ImportError) and (cause.name or "").split(".")[0] == "salt"
    for file, line in frames:
        if file in tree_files:
            outcome.update(file=file, line=line)
    advice = brine_borrow.advice(cause)
    if advice:
        outcome["hint"] = advice
    elif isinstance(cause, ImportError):
        outcome["hint"] = "name a site-packages folder that has it in `python_libraries`"
        if (cause.name or "").split(".")[0] != "salt":
            outcome["hint"] = "install it for {}, or {}".format(sys.executable, outcome["hint"])
    return outcome


class BrineLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # It would complain of answers that were made up.
        if getattr(current, "is_confined", False):
            return
        # Salt's own modules speak of daemons that are not there.
        if hasattr(current, "inbox") and not (record.name.startswith("salt.") and record.levelno < logging.ERROR):
            call("log.error" if record.levelno >= logging.ERROR else "log.warning", self.format(record))


def main() -> None:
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
