"""Finding a replaceable part by the name in a config, and importing the modules that register users' own parts."""

import importlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from detectron2.utils.registry import Registry

from .errors import UserError

IMPORT_REMEDY = "import the module that registers it (--import MODULE)"


def require_registered(registry: Registry, name: str) -> None:
    """Refuse a name that nothing is registered under, more plainly than the registry's own `KeyError`.

    Args:
        registry: one of this project's registries, or one of detectron2's.
        name: the name that a config gives.

    Raises:
        UserError: listing the names that are registered.
    """
    if name not in registry:
        known = ", ".join(member for member, _ in registry)
        raise UserError(f"{name!r} is not one of {known}; if it is your own, {IMPORT_REMEDY}")


def build_part(registry: Registry, name: str, *arguments: object) -> Any:
    """Build a registered part.

    Args:
        registry: where the part is registered.
        name: the name that a config gives.
        *arguments: what that registry's parts are built with, starting with the config.

    Returns:
        The new part.
    """
    require_registered(registry, name)
    return registry.get(name)(*arguments)


def import_modules(names: Iterable[str]) -> None:
    """Import users' own modules, so that the parts, config keys and data sets in them are registered.

    Args:
        names: each is the path of a .py file, or the name of a module that is installed or lies in the working
            folder. A module that has been imported already is not run again.

    Raises:
        UserError: if there is no such module.
    """
    for name in names:
        if name.endswith(".py"):
            _import_file(Path(name).expanduser().resolve())
        else:
            _import_by_name(name)


def _import_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"cannot import {path}: no such file")
    if "." in path.stem:
        raise UserError(f"cannot import {path}: a module's name may hold no dot, so rename the file")
    _search_in(path.parent)
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise UserError(f"cannot import {path}: another module is called {path.stem} already, so rename the file")


def _import_by_name(name: str) -> None:
    _search_in(Path.cwd())
    missing = UserError(f"cannot import {name}: give a .py file, or a module in this folder or in the environment")
    if not all(word.isidentifier() for word in name.split(".")):
        raise missing
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from None
        raise  # The module is there, but something that it imports is not.


def _search_in(folder: Path) -> None:
    """Let modules in `folder` be imported. It comes last, so that none of its files hides an installed package."""
    if os.fspath(folder) not in sys.path:
        sys.path.append(os.fspath(folder))
    importlib.invalidate_caches()
