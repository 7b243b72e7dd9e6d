"""The tree's modules, loaded from memory with Salt's dunder variables, afresh for each session."""

import atexit
import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import os
import shutil
import sys
import tempfile
from types import ModuleType
from typing import Any, Callable, Dict, Iterator, List, Mapping, MutableMapping, Optional, Set, Tuple

import brine_borrow
import brine_confine
import brine_salt
from brine_wire import Refused, call, current

Function = Callable[..., Any]


class Missing(KeyError):
    """No module gives this function. `__cause__` is set if one that might have could not be loaded."""

    def __str__(self) -> str:
        return str(self.args[0])


def call_function(_name: str, *args: Any, **kwargs: Any) -> Any:
    try:
        return call(_name, *args, **kwargs)
    except Refused as refusal:
        exceptions = sys.modules.get("salt.exceptions", brine_salt)
        raise exceptions.CommandExecutionError(str(refusal)) from None


class Fetched(MutableMapping[Any, Any]):
    """A dictionary that brine sends only when it is read."""

    def __init__(self, function: str) -> None:
        self._function = function
        self._entries: Optional[Dict[Any, Any]] = None

    def forget(self) -> None:
        self._entries = None

    def value(self) -> Dict[Any, Any]:
        if self._entries is None:
            self._entries = call(self._function)
        return self._entries

    def copy(self) -> Dict[Any, Any]:
        return dict(self.value())

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())


class Grains(Fetched):
    """Grains are read one by one where that will do, since brine records which were read and some are costly."""

    ABSENT = "\0absent"

    def __init__(self) -> None:
        super().__init__("grains.items")
        self._known: Dict[Any, Any] = {}

    def forget(self) -> None:
        super().forget()
        self._known.clear()

    def __getitem__(self, key: Any) -> Any:
        if self._entries is not None:
            return self._entries[key]
        if key not in self._known:
            self._known[key] = call("grains.get", str(key), self.ABSENT, "\0")
        if self._known[key] == self.ABSENT:
            raise KeyError(key)
        return self._known[key]


class Functions(Mapping[str, Function]):
    """`__salt__` and its kin: the tree's functions first, then brine's, then borrowed ones."""

    def __init__(self, session: "Session", kind: str, built_in: Dict[str, Function]) -> None:
        self._session, self._kind, self._built_in = session, kind, built_in

    def __getitem__(self, name: str) -> Function:
        if self._kind == "modules" and self._session.is_for_another_machine:
            if name not in self._built_in and not call("python.has", name):
                raise Missing(f"there is no function '{name}'")
            return functools.partial(call_function, name)
        try:
            return self._session.find(self._kind, name)
        except Missing:
            if name not in self._built_in:
                raise
            return self._built_in[name]

    def value(self) -> "Functions":
        return self

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        return type(module, (), {"__getattr__": lambda _, function: self[module + "." + function]})()

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self._built_in, *self._session.names(self._kind)}))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Session:
    """The modules as one compile or one walk of one host sees them."""

    _numbers = itertools.count()

    def __init__(self) -> None:
        setup = call("python.setup")
        self.borrows: bool = setup["borrows"]
        supply_salt(self.borrows)
        # Whether it renders on the controller for a host, where the functions then run.
        self.is_for_another_machine: bool = setup["is_for_another_machine"]
        self._built_in = {"modules": set(setup["functions"]), "states": set(setup["states"])}
        self._lenders: Dict[Tuple[str, str], List[str]] = {}
        # The state modules whose `mod_init` has done its work.
        self.initialised: Set[str] = set()
        # The other files that lie among the modules.
        self._data: Dict[str, bytes] = setup["data"]
        self._folder: Optional[str] = None
        # By a path such as `modules/mine.py`: its text, and where it is on the controller.
        self.sources: Dict[str, List[str]] = setup["sources"]
        self.package = f"brine_tree{next(self._numbers)}"
        self.opts: Dict[str, Any] = setup["opts"]
        self.grains, self.pillar = Grains(), Fetched("pillar.items")
        self._loaded: Dict[str, Dict[str, Function]] = {}
        self._loading: List[str] = []

        def remote(names: List[str], prefix: str) -> Dict[str, Function]:
            return {name: functools.partial(call_function, prefix + name) for name in names}

        self.dunders: Dict[str, Any] = {
            "__salt__": Functions(self, "modules", remote(setup["functions"], "")),
            "__states__": Functions(self, "states", remote(setup["states"], "state:")),
            "__utils__": Functions(self, "utils", {} if self.borrows else brine_salt.utilities()),
            "__serializers__": Functions(self, "serializers", {}),
            "__grains__": self.grains,
            "__pillar__": self.pillar,
            "__opts__": self.opts,
            "__context__": {},
            "__proxy__": {},
        }

    def close(self) -> None:
        for name in [name for name in sys.modules if name.split(".")[0] == self.package]:
            del sys.modules[name]
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    @brine_confine.lifted()
    def on_disk(self, path: str) -> str:
        """Where a module lies among its neighbours. Nothing is written until one wants to know."""
        if self._folder is None:
            self._folder = tempfile.mkdtemp(prefix="brine-")
            atexit.register(shutil.rmtree, self._folder, ignore_errors=True)
            brine_confine.readable.append(self._folder)
            texts = {name: text.encode() for name, (text, _) in self.sources.items()}
            for name, content in {**texts, **self._data}.items():
                file = os.path.join(self._folder, "_" + name)
                os.makedirs(os.path.dirname(file), exist_ok=True)
                with open(file, "wb") as written:
                    written.write(content)
        return os.path.join(self._folder, "_" + path)

    def stems(self, kind: str) -> Dict[str, str]:
        """The text of each module or package of a kind, by its name."""
        found = {}
        for path, (text, _) in sorted(self.sources.items()):
            parts = path[: -len(".py")].split("/")
            if parts[0] == kind and parts[2:] in ([], ["__init__"]) and not parts[1].startswith("_"):
                found[parts[1]] = text
        return found

    def functions_of(self, kind: str, stem: str) -> Dict[str, Function]:
        """The public functions of one module, by their full names. A `stem` with dots is a borrowed one's."""
        key = kind + "." + stem
        # A failure is not remembered: a later state may install what the module needs.
        if key not in self._loaded:
            if key in self._loading:
                raise Missing(f"{stem} is still being loaded")
            self._loading.append(key)
            try:
                self._loaded[key] = self._load(key, stem)
            except BaseException:
                sys.modules.pop(self.package + "." + key, None)
                raise
            finally:
                self._loading.remove(key)
        return self._loaded[key]

    def _load(self, key: str, stem: str) -> Dict[str, Function]:
        importlib.invalidate_caches()
        members = self._borrow(key, stem) if "." in stem else vars(importlib.import_module(self.package + "." + key))
        if inspect.isfunction(members.get("__init__")):
            members["__init__"](self.opts)
        name = stem = stem.split(".")[-1]
        if "__virtual__" in members:
            verdict = members["__virtual__"]()
            verdict, *reason = verdict if isinstance(verdict, tuple) else (verdict,)
            if not verdict:
                raise Missing("__virtual__ of {} refuses: {}".format(stem, (reason or ["no reason given"])[0]))
            name = verdict if isinstance(verdict, str) else members.get("__virtualname__", stem)
        aliases = members.get("__func_alias__", {})
        return {
            module + "." + aliases.get(function, function): member
            for module in [name, *members.get("__virtual_aliases__", ())]
            for function, member in list(members.items())
            if not function.startswith("_") and self._is_own_function(member)
        }

    def _borrow(self, key: str, path: str) -> Dict[str, Any]:
        """Runs a module of Salt's or an extension's afresh, as Salt's loader does."""
        spec = importlib.util.find_spec(path)
        if spec is None or spec.origin is None:
            raise Missing(f"{path} cannot be found")
        if "salt.config" not in sys.modules or "__borrowed" not in self.opts:
            defaults = {**importlib.import_module("salt.config").DEFAULT_MINION_OPTS, "file_client": "local"}
            self.opts.update({**defaults, **self.opts, "cachedir": os.path.join(brine_borrow.cache(), "salt"), "__borrowed": True})
            os.makedirs(self.opts["cachedir"], exist_ok=True)
        own = importlib.util.spec_from_file_location(self.package + "." + key, spec.origin)
        assert own is not None and own.loader is not None
        module = sys.modules[own.name] = importlib.util.module_from_spec(own)
        vars(module).update(self.dunders, __package__=spec.parent, __borrowed_from__=path, __env__="base")
        own.loader.exec_module(module)
        return vars(module)

    def _lenders_of(self, kind: str, name: str) -> List[str]:
        if not self.borrows or name in self._built_in.get(kind, ()):
            return []
        if (kind, name) not in self._lenders:
            self._lenders[kind, name] = call("python.lenders", kind, name)
        return self._lenders[kind, name]

    def _is_own_function(self, member: Any) -> bool:
        """Whether it is a function of the tree's, rather than one that a module has imported."""
        if isinstance(member, functools.partial):
            return True
        origin = str(getattr(member, "__module__", "")).split(".")[0]
        return callable(member) and not inspect.isclass(member) and origin == self.package

    def find(self, kind: str, name: str) -> Function:
        module = name.split(".")[0]
        failure = Missing(f"there is no function '{name}'")

        def stems() -> Iterator[str]:
            for stem, text in self.stems(kind).items():
                if stem == module or ("__virtual" in text and f"'{module}'" in text.replace('"', "'")):
                    yield stem
            yield from self._lenders_of(kind, name)

        for stem in stems():
            try:
                functions = self.functions_of(kind, stem)
            except Exception as cause:
                failure = Missing(f"{name} is not available")
                failure.__cause__ = cause
                continue
            if name in functions:
                return functions[name]
        raise failure

    def names(self, kind: str) -> List[str]:
        """The functions of every module that loads."""
        names: List[str] = []
        for stem in self.stems(kind):
            try:
                names += self.functions_of(kind, stem)
            except Exception:
                continue
        return names


@functools.lru_cache(maxsize=None)
def supply_salt(borrows: bool) -> None:
    if borrows:
        brine_borrow.install()
    else:
        brine_salt.install()
    # Last of all, after a real one that may be borrowed.
    sys.meta_path.append(brine_salt.Requests())


class TreeImporter:
    """Finds `brine_treeN.KIND.NAME`, and lets a plain `import NAME` reach a module of the tree."""

    def find_spec(self, name: str, *_: Any) -> Optional[importlib.machinery.ModuleSpec]:
        session = getattr(current, "session", None)
        if session is None:
            return None
        package, *parts = name.split(".")
        if package == session.package and len(parts) < 2:
            return importlib.machinery.ModuleSpec(name, None, is_package=True)
        own = package == session.package
        kinds = ("utils", "modules", "states", "grains", "pillar", "renderers", "runners")
        for stem in ["/".join(parts)] if own else [kind + "/" + name.replace(".", "/") for kind in kinds]:
            is_package = any(path.startswith(stem + "/") for path in session.sources)
            if is_package or stem + ".py" in session.sources:
                path = stem + ("/__init__.py" if is_package else ".py")
                source = [*session.sources.get(path, ["", path]), path]
                return importlib.machinery.ModuleSpec(name, self, loader_state=source, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        text, location, path = module.__spec__.loader_state
        run_source(vars(module), text, location, current.session.on_disk(path) if "__file__" in text else location)


_compile = functools.lru_cache(maxsize=None)(compile)

# The names that the tree's code has in tracebacks.
tree_files: Set[str] = set()


def run_source(namespace: Dict[str, Any], text: str, location: str, file: str) -> None:
    tree_files.add(location)
    namespace.update(current.session.dunders, __file__=file)
    exec(_compile(text, location, "exec"), namespace)
