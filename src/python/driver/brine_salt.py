"""Stands in for the few parts of the `salt` package that a tree's modules commonly import."""

import collections
import copy
import functools
import hashlib
import importlib
import importlib.machinery
import ipaddress
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from types import ModuleType
from typing import Any, Callable, Dict, List, Optional, Tuple

from brine_wire import call

Function = Callable[..., Any]


class SaltException(Exception):
    def __init__(self, message: Any = "", info: Any = None, **_: Any) -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)
        self.info = info


class CommandExecutionError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltInvocationError(SaltException, TypeError):
    pass


def fopen(path: str, mode: str = "r", **options: Any) -> Any:
    if "b" not in mode:
        options.setdefault("encoding", "utf-8")
    return open(path, mode, **options)


def mkstemp(*args: Any, **options: Any) -> str:
    descriptor, path = tempfile.mkstemp(*args, **options)
    os.close(descriptor)
    return str(path)


def which_bin(names: List[str]) -> Optional[str]:
    return next(filter(None, map(shutil.which, names)), None)


def needs_program(names: Any) -> Function:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if not which_bin([names] if isinstance(names, str) else names):
                raise CommandExecutionError(f"{names} is not installed")
            return function(*args, **kwargs)

        return checked

    return decorate


def to_text(value: Any, encoding: Optional[str] = None, errors: str = "strict", **_: Any) -> str:
    return value if isinstance(value, str) else str(value, encoding or "utf-8", errors)


def to_bytes(value: Any, encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    return value.encode(encoding or "utf-8", errors) if isinstance(value, str) else bytes(value)


def decode(value: Any, encoding: Optional[str] = None, **_: Any) -> Any:
    if isinstance(value, Mapping):
        return {decode(key, encoding): decode(item, encoding) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [decode(item, encoding) for item in value]
    return to_text(value, encoding) if isinstance(value, bytes) else value


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def traverse(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter) if isinstance(key, str) else key:
        number = int(step) if re.fullmatch(r"-?\d+", str(step)) else None
        holders = data if isinstance(data, list) else [data]
        found = [item[name] for item in holders if isinstance(item, Mapping) for name in (step, number) if name in item]
        if not found and isinstance(data, list) and number is not None:
            found = data[number:][:1] if number >= -len(data) else []
        if not found:
            return default
        data = found[0]
    return data


def compare_dicts(old: Any = None, new: Any = None) -> Dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = copy.deepcopy(old) + [item for item in new if item not in old]
        dest[key] = new
    return dest


def load_yaml(source: Any, **_: Any) -> Any:
    return call("slsutil.deserialize", "yaml", source.read() if hasattr(source, "read") else source)


def dump_yaml(value: Any, stream: Any = None, **options: Any) -> Any:
    text = call("slsutil.serialize", "yaml", value, **{"allow_unicode": True, **options}) + "\n"
    return stream.write(text) if stream else text


def mac2eui64(mac: str, prefix: Optional[str] = None) -> Optional[str]:
    digits = re.sub(r"[.:-]", "", mac).lower()
    eui64 = f"{int(digits[:2], 16) ^ 2:02x}{digits[2:6]}fffe{digits[6:]}"
    if prefix is None:
        return ":".join(re.findall("....", eui64))
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return f"{network[int(eui64, 16)]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None


@functools.total_ordering
class Version:
    """Compares the numbers in a version as numbers."""

    def __init__(self, text: Any) -> None:
        self.vstring = str(text)
        self.version = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[^\d.]+", self.vstring)]

    def _key(self) -> List[Tuple[bool, Any]]:
        return [(isinstance(part, str), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == Version(other)._key()

    def __lt__(self, other: Any) -> bool:
        return self._key() < Version(other)._key()

    def __str__(self) -> str:
        return self.vstring


def digest_with(algorithm: str) -> Function:
    return lambda text: hashlib.new(algorithm, to_bytes(text)).hexdigest()


def on_platform(prefix: str) -> Function:
    return lambda: sys.platform.startswith(prefix)


def execution_module(name: str) -> Dict[str, Any]:
    """Grains import these, since they have no `__salt__`."""

    def member(function: str) -> Function:
        if function.startswith("_"):
            raise AttributeError(function)
        return functools.partial(call, name + "." + function)

    return {"__getattr__": member}


OTHER_EXCEPTIONS = (
    "ArgumentValueError",
    "AuthenticationError",
    "CheckError",
    "CommandNotFoundError",
    "InvalidConfigError",
    "MinionError",
    "SaltClientError",
    "SaltCloudConfigError",
    "SaltCloudException",
    "SaltConfigurationError",
    "SaltRunnerError",
    "TemplateError",
    "TimedProcTimeoutError",
)

SIX = {
    "PY2": False,
    "PY3": True,
    "string_types": (str,),
    "integer_types": (int,),
    "text_type": str,
    "binary_type": bytes,
    "iteritems": lambda entries: iter(entries.items()),
    "iterkeys": iter,
    "itervalues": lambda entries: iter(entries.values()),
}

MODULES: Dict[str, Dict[str, Any]] = {
    "salt": {},
    "salt.exceptions": {
        "SaltException": SaltException,
        **{kind.__name__: kind for kind in SaltException.__subclasses__()},
        **{name: type(name, (SaltException,), {}) for name in OTHER_EXCEPTIONS},
    },
    "salt._compat": {"ipaddress": ipaddress},
    "salt.ext": {},
    "salt.ext.six": SIX,
    "salt.ext.six.moves": {"filter": filter, "map": map, "range": range, "zip": zip},
    "salt.modules": {},
    "salt.modules.cmdmod": {
        **execution_module("cmd"),
        "_run_quiet": functools.partial(call, "cmd.run"),
        "_run_all_quiet": functools.partial(call, "cmd.run_all"),
        "_retcode_quiet": functools.partial(call, "cmd.retcode"),
    },
    **{"salt.modules." + name: execution_module(name) for name in ("file", "network")},
    "salt.utils": {},
    "salt.utils.args": {"clean_kwargs": lambda **named: {key: named[key] for key in named if not key.startswith("__")}},
    "salt.utils.data": {
        "compare_dicts": compare_dicts,
        "decode": decode,
        "is_true": is_true,
        "traverse_dict": traverse,
        "traverse_dict_and_list": traverse,
    },
    "salt.utils.decorators": {"memoize": functools.lru_cache(maxsize=None)},
    "salt.utils.decorators.path": {"which": needs_program, "which_bin": needs_program},
    "salt.utils.dictupdate": {"merge": functools.partial(call, "slsutil.merge"), "update": update},
    "salt.utils.files": {"fopen": fopen, "mkstemp": mkstemp},
    "salt.utils.hashutils": {name + "_digest": digest_with(name) for name in ("md5", "sha1", "sha256", "sha512")},
    "salt.utils.http": {"query": functools.partial(call, "http.query")},
    "salt.utils.json": {
        "dump": functools.partial(json.dump, ensure_ascii=False),
        "dumps": functools.partial(json.dumps, ensure_ascii=False),
        "load": json.load,
        "loads": json.loads,
    },
    "salt.utils.network": {"mac2eui64": mac2eui64},
    "salt.utils.odict": {"OrderedDict": collections.OrderedDict},
    "salt.utils.path": {"join": os.path.join, "which": shutil.which, "which_bin": which_bin},
    "salt.utils.platform": {
        "is_darwin": on_platform("darwin"),
        "is_freebsd": on_platform("freebsd"),
        "is_linux": on_platform("linux"),
        "is_proxy": lambda: False,
        "is_windows": on_platform("win"),
    },
    "salt.utils.stringutils": {"to_bytes": to_bytes, "to_str": to_text, "to_unicode": to_text},
    "salt.utils.versions": {"LooseVersion": Version, "Version": Version},
    "salt.utils.yaml": {"dump": dump_yaml, "safe_dump": dump_yaml, "safe_load": load_yaml},
}


def install() -> None:
    for name, members in MODULES.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(members, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)


class Requests:
    """Finds the stand-in for `requests`, where the real one is missing."""

    def find_spec(self, name: str, *_: Any) -> Optional[importlib.machinery.ModuleSpec]:
        return importlib.machinery.ModuleSpec(name, self) if name == "requests" else None  # type: ignore[arg-type]

    def create_module(self, _: Any) -> ModuleType:
        return importlib.import_module("brine_requests")

    def exec_module(self, module: ModuleType) -> None:
        sys.modules["requests.exceptions"] = module


def utilities() -> Dict[str, Function]:
    """What `__utils__` holds besides the tree's own."""
    prefix = "salt.utils."
    return {
        module[len(prefix) :] + "." + name: member
        for module, members in MODULES.items()
        for name, member in members.items()
        if module.startswith(prefix)
    }
