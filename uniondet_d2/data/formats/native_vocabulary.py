"""The vocabulary of a file in this project's format: what it declares, completed from its labels."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...errors import UserError
from ...structures import AGENT, Role, Vocabulary, name_key
from ..reading import SHAPE_FAULTS

MAX_NAMES = 10_000


@dataclass
class _Usage:
    """How the labels use one role of one action."""

    name: str | None
    objects: set[str] = field(default_factory=set)
    without_object: bool = False


def id_key(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise UserError(f"an id must be a number or a string, not {value!r:.80}")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def role_of(row: dict[str, Any]) -> str | None:
    return (row.get("role") or "").strip() or None


def derive_vocabulary(content: dict[str, Any], class_names: dict[str, str]) -> Vocabulary:
    """`class_names` gives the class of each annotation id. Undeclared names are sorted, so that splits agree."""
    declared = [category["name"] for category in content.get("categories", ())]
    objects = _distinct(declared or ["person", *sorted(class_names.values(), key=name_key)])
    spellings, usages = _usages(content["interactions"], class_names)
    entries: dict[str, dict[str, Any]] = {}
    for entry in content.get("actions") or sorted(spellings, key=name_key):
        entry = {"name": entry} if isinstance(entry, str) else entry
        entries.setdefault(name_key(entry["name"]), entry)
    if max(len(objects), len(entries)) > MAX_NAMES:
        raise UserError(f"it has more classes or actions than the limit of {MAX_NAMES:,}")
    roles = [role for key, entry in entries.items() for role in _roles(entry, usages[key], objects)]
    return Vocabulary(tuple(objects.values()), tuple(entry["name"].strip() for entry in entries.values()), tuple(roles))


def _distinct(names: Iterable[str]) -> dict[str, str]:
    """The first spelling of each name, by key."""
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(name_key(name), name.strip())
    return found


def _usages(rows: list[Any], class_names: dict[str, str]) -> tuple[list[str], dict[str, dict[str, _Usage]]]:
    """The actions as first spelled, and the usages by action key and role key ("" where no role is named)."""
    spellings: dict[str, str] = {}
    usages: dict[str, dict[str, _Usage]] = defaultdict(dict)
    for row in rows:
        with suppress(*SHAPE_FAULTS):  # The reader tells each fault, with its record.
            action, role = name_key(row["action"]), role_of(row)
            if not action:
                continue
            spellings.setdefault(action, row["action"])
            usage = usages[action].setdefault(name_key(role or ""), _Usage(role))
            if row.get("object") in (None, "", -1):
                usage.without_object = True
            else:
                usage.objects.add(class_names[id_key(row["object"])])
    return list(spellings.values()), usages


def _roles(entry: dict[str, Any], usages: dict[str, _Usage], objects: dict[str, str]) -> list[Role]:
    declared = entry.get("roles")
    if declared is None:
        declared = [usage.name for key, usage in sorted(usages.items()) if key not in ("", AGENT)]
        takes_object = not usages or "objects" in entry or any(usage.objects for usage in usages.values())
        if not declared and takes_object:
            declared = [{**entry, "name": None}]
    roles = []
    for role in declared:
        role = {"name": role} if isinstance(role, str) else role
        # A label need not name the role of an action that has only one.
        keys = {name_key(role.get("name") or ""), *([""] if len(declared) == 1 else [])}
        used = [usages[key] for key in keys if key in usages]
        seen = sorted({name_key(name) for usage in used for name in usage.objects} & objects.keys())
        if not isinstance(listed := role.get("objects", seen), list):
            raise UserError(f'"objects" of action {entry["name"]!r} must be a list of names')
        taken = tuple(objects.get(name_key(name), str(name)) for name in listed)
        optional = role.get("optional", any(usage.without_object for usage in used))
        roles.append(Role(entry["name"].strip(), role.get("name"), taken, bool(optional)))
    return roles
