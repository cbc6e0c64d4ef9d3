"""The vocabulary of a file in this project's format: what it declares, completed from its labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...errors import UserError
from ...structures import AGENT, Role, Vocabulary, name_key
from ..reading import SHAPE_FAULTS

MAX_NAMES = 10_000
"""The most object classes, and the most actions, that a file may have."""

# The role key of the labels that name no role.
_UNNAMED = ""


@dataclass
class _RoleUsage:
    """How the labels use one role of one action.

    Attributes:
        name: the role's name as it was first spelled, or None for the labels that name no role.
        objects: the class names of the objects that it has.
        without_object: whether any of the labels has no object.
    """

    name: str | None
    objects: set[str] = field(default_factory=set)
    without_object: bool = False


def id_key(value: object) -> str:
    """Reduce an id to the key by which ids are compared, so that 7, 7.0 and "7" are one id.

    Args:
        value: the id of an image, a category or an annotation, as parsed from the file.

    Returns:
        The id as text, without spaces around it.

    Raises:
        UserError: if it is neither a number nor a string.
    """
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise UserError(f"an id must be a number or a string, not {value!r:.80}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()


def role_of(row: dict[str, Any]) -> str | None:
    """Read the role that a label names.

    Args:
        row: an entry of the file's "interactions".

    Returns:
        The role's name without spaces around it, or None if it is left out, null or blank.
    """
    name = row.get("role") or ""
    return name.strip() or None


def derive_vocabulary(content: dict[str, Any], class_names: dict[str, str]) -> Vocabulary:
    """Build a file's vocabulary from what it declares, and take whatever it leaves out from its labels.

    An action takes the object classes that it has in the labels. One that never has an object gets no role, and one
    that sometimes lacks it gets an optional role. Names that are not declared are sorted, so that the splits of a data
    set agree on their order.

    Args:
        content: the parsed file. Only "interactions" is needed; "categories" and "actions" are read if they are there.
            Faulty interactions are passed over.
        class_names: the class name of each annotation, by the `id_key` of its id.

    Returns:
        The vocabulary, with each name as it was first spelled.

    Raises:
        UserError: if there are too many names, "person" is not among the declared classes, or a declared action is
            faulty.
    """
    object_names = [category["name"] for category in content.get("categories", ())]
    if not object_names:
        object_names = ["person", *sorted(class_names.values(), key=name_key)]
    objects = _first_spellings(object_names)

    labelled_actions, usages = _collect_usages(content["interactions"], class_names)
    entries: dict[str, dict[str, Any]] = {}  # By action key.
    for declared in content.get("actions") or sorted(labelled_actions, key=name_key):
        entry = _as_entry(declared)
        entries.setdefault(name_key(entry["name"]), entry)
    if max(len(objects), len(entries)) > MAX_NAMES:
        raise UserError(f"it has more classes or actions than the limit of {MAX_NAMES:,}")

    actions = []
    roles = []
    for action_key, entry in entries.items():
        actions.append(entry["name"].strip())
        roles.extend(_roles_of_action(entry, usages[action_key], objects))
    return Vocabulary(tuple(objects.values()), tuple(actions), tuple(roles))


def vocabulary_of_combinations(
    verbs: Mapping[int, str], objects: Mapping[int, str], combinations: Iterable[tuple[int, int | None]]
) -> Vocabulary:
    """Build the vocabulary of a format that numbers its names, by the rules of `derive_vocabulary`.

    Args:
        verbs: the name of each verb id.
        objects: the name of each category id. "person" is added if it is not among them.
        combinations: each verb id and category id that a label has; None for no object. Unknown ids are passed over.

    Returns:
        The vocabulary, in which each action takes the objects that it has in the labels.
    """
    # The labels are described as this project's format would, with each category id as the id of an annotation.
    content = {
        "categories": [{"name": name} for name in (*objects.values(), "person")],
        "actions": list(verbs.values()),
        "interactions": [
            {"action": verbs[verb], "object": category} for verb, category in combinations if verb in verbs
        ],
    }
    return derive_vocabulary(content, {str(category): name for category, name in objects.items()})


def _as_entry(declared: Any) -> dict[str, Any]:
    """An action or a role as a JSON object. The file may give just its name instead."""
    return {"name": declared} if isinstance(declared, str) else declared


def _first_spellings(names: Iterable[str]) -> dict[str, str]:
    """The first spelling of each name, by its key."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name.strip())
    return spellings


def _collect_usages(rows: list[Any], class_names: dict[str, str]) -> tuple[list[str], dict[str, dict[str, _RoleUsage]]]:
    """Go through the labels, and return their actions as first spelled, and the usages by action key and role key."""
    spellings: dict[str, str] = {}
    usages: dict[str, dict[str, _RoleUsage]] = defaultdict(dict)
    for row in rows:
        with suppress(*SHAPE_FAULTS):  # The reader meets the same fault, and reports it with its place.
            action_key = name_key(row["action"])
            role_name = role_of(row)
            if not action_key:
                continue
            spellings.setdefault(action_key, row["action"])
            usage = usages[action_key].setdefault(_role_key(role_name), _RoleUsage(role_name))
            if row.get("object") in (None, "", -1):
                usage.without_object = True
            else:
                usage.objects.add(class_names[id_key(row["object"])])
    return list(spellings.values()), usages


def _role_key(role_name: str | None) -> str:
    return name_key(role_name) if role_name else _UNNAMED


def _roles_of_action(action: dict[str, Any], usages: dict[str, _RoleUsage], objects: dict[str, str]) -> list[Role]:
    """Build the roles of one entry of "actions", given its usages by role key and the object names by key."""
    declared_roles = action.get("roles")
    if declared_roles is None:
        declared_roles = _implied_roles(action, usages)
    roles = []
    for declared in declared_roles:
        entry = _as_entry(declared)
        role_keys = {_role_key(entry.get("name"))}
        if len(declared_roles) == 1:  # A label need not name the role of an action that has only one.
            role_keys.add(_UNNAMED)
        own_usages = [usages[key] for key in role_keys if key in usages]
        roles.append(_complete_role(action["name"], entry, own_usages, objects))
    return roles


def _implied_roles(action: dict[str, Any], usages: dict[str, _RoleUsage]) -> list[Any]:
    """What stands in for "roles" in an action that declares none: the roles that its labels name, or else one."""
    named = [usage.name for key, usage in sorted(usages.items()) if key not in (_UNNAMED, AGENT)]
    if named:
        return named
    # An action takes no object only if it has labels, none of them has an object, and it lists no objects either.
    takes_object = not usages or "objects" in action or any(usage.objects for usage in usages.values())
    if not takes_object:
        return []
    # The action's own "objects" and "optional" are then those of its one unnamed role.
    return [{**action, "name": None}]


def _complete_role(action_name: str, entry: dict[str, Any], usages: list[_RoleUsage], objects: dict[str, str]) -> Role:
    """Build a role from its entry, and take "objects" and "optional" from its usages where the entry has none."""
    labelled_objects = {name_key(name) for usage in usages for name in usage.objects}
    listed = entry.get("objects", sorted(labelled_objects & objects.keys()))
    if not isinstance(listed, list):
        raise UserError(f'"objects" of action {action_name!r} must be a list of names')
    # An unknown name is passed on as it is, for `Vocabulary` to refuse.
    object_names = tuple(objects.get(name_key(name), str(name)) for name in listed)
    optional = entry.get("optional", any(usage.without_object for usage in usages))
    return Role(action_name.strip(), entry.get("name"), object_names, bool(optional))
