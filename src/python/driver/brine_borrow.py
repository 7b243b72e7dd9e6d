"""Imports from the controller's `python_libraries`. A package is fetched when it is first imported, and kept by its digest."""

import importlib.machinery
import importlib.util
import io
import os
import shutil
import sys
import tempfile
import zipfile
from types import ModuleType
from typing import Any, Dict, Optional, Set

from brine_wire import call, current

# Salt's own packages come from the controller even if this machine has them.
ALWAYS = ("salt", "saltext")

# The packages whose compiled parts were left behind.
incomplete: Set[str] = set()


def cache() -> str:
    return os.environ["BRINE_PYTHON_CACHE"]


def unpacked(name: str, digest: str) -> str:
    folder = os.path.join(cache(), digest)
    if not os.path.isdir(folder):
        os.makedirs(cache(), mode=0o700, exist_ok=True)
        draft = tempfile.mkdtemp(dir=cache())
        try:
            zipfile.ZipFile(io.BytesIO(call("python.library", name, whole=True))).extractall(draft)
            os.rename(draft, folder)
        except OSError:
            if not os.path.isdir(folder):  # another run has been quicker
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


class SaltModulesLoader(importlib.machinery.SourceFileLoader):
    """Salt's modules import each other in circles, which close only if `salt.config` is first, as in its programs."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(sys.modules["salt"]).update(modules=module)
        importlib.import_module("salt.config")


class LibraryImporter:
    def __init__(self, is_first: bool) -> None:
        self._is_first = is_first
        self._folders: Dict[str, Optional[str]] = {}

    def find_spec(self, name: str, path: Any = None, *_: Any) -> Optional[importlib.machinery.ModuleSpec]:
        if name == "salt.modules" and self._is_first:
            file = os.path.join(path[0], "modules", "__init__.py")
            return importlib.util.spec_from_file_location(name, file, loader=SaltModulesLoader(name, file))
        if path is not None or self._is_first != (name in ALWAYS) or not hasattr(current, "inbox"):
            return None
        if name not in self._folders:
            found = call("python.library", name)
            self._folders[name] = found and unpacked(name, found["digest"])
            if found and found["has_compiled_parts"]:
                incomplete.add(name)
        folder = self._folders[name]
        if folder and sys.dont_write_bytecode and hasattr(sys, "pycache_prefix"):
            # Compiling Salt takes seconds. With a prefix, nothing is written beside the machine's own modules.
            vars(sys).update(pycache_prefix=os.path.join(cache(), "compiled"), dont_write_bytecode=False)
        return importlib.machinery.PathFinder.find_spec(name, [folder]) if folder else None


def install() -> None:
    sys.meta_path.insert(0, LibraryImporter(is_first=True))
    sys.meta_path.append(LibraryImporter(is_first=False))


def advice(cause: BaseException) -> Optional[str]:
    """What this machine lacks, if that is why borrowed code has failed."""
    if isinstance(cause, SyntaxError) and str(cause.filename).startswith(cache()):
        return "Python {}.{} is too old for it; install a newer python3, or borrow an older Salt".format(*sys.version_info)
    package = (cause.name or "").split(".")[0] if isinstance(cause, ImportError) else ""
    if package in incomplete:
        return f"{package} is a compiled library, which cannot be sent; install it for {sys.executable}"
    return None
