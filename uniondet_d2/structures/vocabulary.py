"""The names of objects, actions and roles, and which of them go together."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property

from ..errors import UserError, first_few

AGENT = "agent"
"""The role name of a person's own action score, in vocabularies with named roles."""


def name_key(name: str) -> str:
    """What names are compared by: "Tennis Racket", "tennis-racket" and "tennis_racket" share a key."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name.strip().casefold()))


@dataclass(frozen=True)
class Role:
    """One way in which an action takes an object: V-COCO's hit has two, HICO-DET's ride has one."""

    action: str
    name: str | None = None
    """None in vocabularies that do not name their roles."""
    objects: tuple[str, ...] = ()
    """The object classes that can fill the role; empty for any."""
    optional: bool = False
    """Whether the role can hold with no object box, as when the object is out of sight."""


@dataclass(frozen=True)
class Vocabulary:
    """Classes, actions and roles are indices into these tuples. An action with no role takes no object."""

    objects: tuple[str, ...]
    actions: tuple[str, ...]
    roles: tuple[Role, ...]

    def __post_init__(self) -> None:
        for kind, keys in self.keys.items():
            if repeated := [key for key, count in Counter(keys).items() if count > 1]:
                raise UserError(f"{kind} named twice (case, spaces and underscores aside): {first_few(repeated)}")
        if "person" not in self.keys["objects"]:
            raise UserError('the object classes must include "person"')
        for role in self.roles:
            self.action_index(role.action)
            for name in role.objects:
                self.object_index(name)

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """The comparison keys of the objects, actions and roles, in index order."""
        return {
            "objects": [name_key(name) for name in self.objects],
            "actions": [name_key(name) for name in self.actions],
            "roles": [_role_key(role.action, role.name) for role in self.roles],
        }

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        return {kind: {key: index for index, key in enumerate(keys)} for kind, keys in self.keys.items()}

    def object_index(self, name: str) -> int:
        return self._find("objects", name_key(name), f"object {name!r}")

    def action_index(self, name: str) -> int:
        return self._find("actions", name_key(name), f"action {name!r}")

    def role_index(self, action: str, role: str | None = None) -> int:
        """The index into `roles`, or -1 for the person's own action (role "agent", or no role to take).

        The name may be left out when the action has at most one role.
        """
        candidates = self.roles_of[self.action_index(action)]
        if role is None:
            if len(candidates) > 1:
                names = " or ".join(str(self.roles[index].name) for index in candidates)
                raise UserError(f"action {action!r} needs a role: {names}")
            return candidates[0] if candidates else -1
        if name_key(role) == AGENT:
            return -1
        return self._find("roles", _role_key(action, role), f"role {role!r} of action {action!r}")

    def _find(self, kind: str, key: str, description: str) -> int:
        if key not in self._indices[kind]:
            raise UserError(f"unknown {description}; the known {kind} are {first_few(self.keys[kind], 8)}")
        return self._indices[kind][key]

    @cached_property
    def person(self) -> int:
        return self.object_index("person")

    @cached_property
    def has_named_roles(self) -> bool:
        return any(role.name is not None for role in self.roles)

    @cached_property
    def role_actions(self) -> list[int]:
        """The action of each role."""
        return [self.action_index(role.action) for role in self.roles]

    @cached_property
    def roles_of(self) -> list[list[int]]:
        """The roles of each action."""
        roles: list[list[int]] = [[] for _ in self.actions]
        for role, action in enumerate(self.role_actions):
            roles[action].append(role)
        return roles

    @cached_property
    def objectless_actions(self) -> list[int]:
        return [action for action, roles in enumerate(self.roles_of) if not roles]

    @cached_property
    def allowed(self) -> list[list[bool]]:
        """Whether an object class can fill a role, indexed [object][role]."""
        takes = [{self.object_index(name) for name in role.objects} for role in self.roles]
        return [[not taken or index in taken for taken in takes] for index in range(len(self.objects))]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        fields = json.loads(text)
        roles = (Role(**{**role, "objects": tuple(role["objects"])}) for role in fields["roles"])
        return cls(tuple(fields["objects"]), tuple(fields["actions"]), tuple(roles))


def _role_key(action: str, role: str | None) -> str:
    return name_key(action) if role is None else f"{name_key(action)}/{name_key(role)}"
