"""Building a replaceable part by the name in a config."""

from typing import Any

from detectron2.utils.registry import Registry

from .errors import UserError


def build_part(registry: Registry, name: str, *arguments: object) -> Any:
    if name not in registry:
        known = ", ".join(member for member, _ in registry)
        raise UserError(f"{name!r} is not one of {known}; import the module that registers it before building")
    return registry.get(name)(*arguments)
