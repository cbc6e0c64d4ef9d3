"""The names of objects, actions and roles, and which of them go together."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property

from ..errors import UserError, first_few

AGENT = "agent"
"""The role name of a person's own action score, which says that the person does the action, whatever the object."""

# How many of the known names the error about an unknown one lists.
_LISTED_NAMES = 8


def name_key(name: str) -> str:
    """Reduce a name to the key by which names are compared.

    Args:
        name: as a user or a file spells it.

    Returns:
        The name in lower case, with accents composed, and one underscore for each run of spaces, hyphens and
        underscores. Spaces around it are dropped.

    Example:
        >>> name_key("Tennis Racket"), name_key("tennis-racket")
        ('tennis_racket', 'tennis_racket')
    """
    normalized = unicodedata.normalize("NFC", name.strip().casefold())
    return re.sub(r"[\s_-]+", "_", normalized)


@dataclass(frozen=True)
class Role:
    """One way in which an action takes an object.

    Most actions have one role. V-COCO's "hit" has two, since a person hits a ball with a racket.

    Attributes:
        action: the name of the action that has this role.
        name: tells the roles of one action apart. It is None in vocabularies that do not name their roles.
        objects: the names of the object classes that can fill the role; empty for any class.
        optional: whether the role can hold with no object box, as when the object is out of sight.

    Example:
        >>> Role("ride", objects=("bicycle", "horse"))
        Role(action='ride', name=None, objects=('bicycle', 'horse'), optional=False)
        >>> hit_with = Role("hit", "instr", objects=("racket",))
        >>> hit_what = Role("hit", "obj", objects=("ball",), optional=True)
        >>> vocabulary = Vocabulary(("person", "racket", "ball"), ("hit",), (hit_with, hit_what))
        >>> vocabulary.role_index("hit", "obj")
        1
    """

    action: str
    name: str | None = None
    objects: tuple[str, ...] = ()
    optional: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """The names that a data set or a model knows.

    Everywhere else, a class, an action or a role is an index into one of these tuples. Names are compared by
    `name_key`, so case, spaces, hyphens and underscores do not matter.

    Attributes:
        objects: the object classes. One of them must be "person".
        actions: what a person can do.
        roles: the ways in which the actions take objects. An action with no role takes no object.

    Raises:
        UserError: if a name occurs twice, "person" is missing, or a role names an unknown action or object.

    Example:
        >>> vocabulary = Vocabulary(
        ...     objects=("person", "horse", "tennis racket"),
        ...     actions=("ride", "hold", "smile"),
        ...     roles=(Role("ride", objects=("horse",)), Role("hold")),
        ... )
        >>> vocabulary.object_index("Tennis_Racket")
        2
        >>> vocabulary.roles_of  # Smiling has no role, so it takes no object.
        [[0], [1], []]
        >>> vocabulary.allowed[2]  # A racket cannot be ridden, but it can be held.
        [False, True]
    """

    objects: tuple[str, ...]
    actions: tuple[str, ...]
    roles: tuple[Role, ...]

    def __post_init__(self) -> None:
        for kind, keys in self.keys.items():
            repeated = [key for key, count in Counter(keys).items() if count > 1]
            if repeated:
                raise UserError(f"{kind} named twice (case, spaces and underscores aside): {first_few(repeated)}")
        if "person" not in self.keys["objects"]:
            raise UserError('the object classes must include "person"')
        # Looking a name up refuses it if it is unknown.
        for role in self.roles:
            self.action_index(role.action)
            for name in role.objects:
                self.object_index(name)

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """The comparison keys of the "objects", "actions" and "roles", in index order. A role's is like "hit/obj"."""
        return {
            "objects": [name_key(name) for name in self.objects],
            "actions": [name_key(name) for name in self.actions],
            "roles": [_role_key(role.action, role.name) for role in self.roles],
        }

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        """The reverse of `keys`: for each kind, the index of each key."""
        return {kind: {key: index for index, key in enumerate(keys)} for kind, keys in self.keys.items()}

    def object_index(self, name: str) -> int:
        """Look up an object class.

        Args:
            name: in any spelling that has the same `name_key`.

        Returns:
            Its index into `objects`.

        Raises:
            UserError: if there is no such class.
        """
        return self._find("objects", name_key(name), f"object {name!r}")

    def action_index(self, name: str) -> int:
        """Look up an action.

        Args:
            name: in any spelling that has the same `name_key`.

        Returns:
            Its index into `actions`.

        Raises:
            UserError: if there is no such action.
        """
        return self._find("actions", name_key(name), f"action {name!r}")

    def role_index(self, action: str, role: str | None = None) -> int:
        """Look up a role of an action.

        Args:
            action: the action's name.
            role: the role's name, or "agent". It may be left out when the action has at most one role.

        Returns:
            The index into `roles`, or -1 for the person's own action: when `role` is "agent", or when it is left out
            and the action has no role.

        Raises:
            UserError: if a name is unknown, or if the action has several roles and none is named.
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
        """The index of `key` among the names of one kind. `description` names it in the error if it is unknown."""
        indices = self._indices[kind]
        if key not in indices:
            known = first_few(self.keys[kind], _LISTED_NAMES)
            raise UserError(f"unknown {description}; the known {kind} are {known}")
        return indices[key]

    @cached_property
    def person(self) -> int:
        """The index of "person" in `objects`."""
        return self.object_index("person")

    @cached_property
    def has_named_roles(self) -> bool:
        """Whether any role has a name, as V-COCO's do and HICO-DET's do not."""
        return any(role.name is not None for role in self.roles)

    @cached_property
    def role_actions(self) -> list[int]:
        """For each role, the index of its action."""
        return [self.action_index(role.action) for role in self.roles]

    @cached_property
    def roles_of(self) -> list[list[int]]:
        """For each action, the indices of its roles."""
        roles: list[list[int]] = [[] for _ in self.actions]
        for role, action in enumerate(self.role_actions):
            roles[action].append(role)
        return roles

    @cached_property
    def objectless_actions(self) -> list[int]:
        """The indices of the actions that have no role, such as "smile"."""
        return [action for action, roles in enumerate(self.roles_of) if not roles]

    @cached_property
    def allowed(self) -> list[list[bool]]:
        """Whether an object class can fill a role, indexed [object][role]."""
        classes_by_role = [{self.object_index(name) for name in role.objects} for role in self.roles]
        table = []
        for category in range(len(self.objects)):
            # A role that lists no class takes any.
            table.append([not classes or category in classes for classes in classes_by_role])
        return table

    @cached_property
    def interacting_objects(self) -> list[str]:
        """The person, and each class that can fill a role. A detector need not know the others."""
        return [name for index, name in enumerate(self.objects) if index == self.person or any(self.allowed[index])]

    def to_json(self) -> str:
        """Write the vocabulary as text, as checkpoints store it.

        Returns:
            One line of JSON, with the keys "objects", "actions" and "roles".
        """
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Vocabulary":
        """Read a vocabulary back from text.

        Args:
            text: what `to_json` gave.

        Returns:
            A vocabulary equal to the one that was written.
        """
        fields = json.loads(text)
        roles = []
        for role in fields["roles"]:
            role["objects"] = tuple(role["objects"])  # JSON has only lists.
            roles.append(Role(**role))
        return cls(tuple(fields["objects"]), tuple(fields["actions"]), tuple(roles))


def _role_key(action: str, role: str | None) -> str:
    """The comparison key of a role: "hit/obj", or just "ride" for a role without a name."""
    return name_key(action) if role is None else f"{name_key(action)}/{name_key(role)}"
