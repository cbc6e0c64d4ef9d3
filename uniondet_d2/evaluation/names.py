"""From the names of actions, roles and objects that a model or a file uses to a data set's indices."""

from collections.abc import Callable
from typing import Any

from ..errors import UserError, first_few
from ..structures import AGENT, Vocabulary, name_key
from ..structures.coco import COCO_OBJECTS, coco_class
from .triplets import Label

LabelNames = tuple[str, str | None, str | None]
"""The names of an action, a role and an object class. The last two may be None."""

UNKNOWN_LABEL = (-1, -1, -1)
"""The label of a detection that is to be dropped, because the data set lacks one of its names."""

# Names that cover several of COCO's classes, as HOI-A's do.
_WIDER_OBJECTS = {
    "computer": ("laptop",),
    "document": ("book",),
    "drink": ("bottle", "wine glass", "cup"),
    "food": COCO_OBJECTS[COCO_OBJECTS.index("banana") : COCO_OBJECTS.index("cake") + 1],
}
# HOI-A's names for the actions of V-COCO and HICO-DET.
_OTHER_ACTIONS = {
    "talk_on_phone": "call",
    "talk_on": "call",
    "text_on": "play_phone",
    "work_on_computer": "play_computer",
    "type_on": "play_computer",
    "drink_with": "drink",
}


class LabelIndex(dict[LabelNames, Label]):
    """Maps names to the indices of a vocabulary: `index["hit", "instr", "tennis racket"]`.

    It is a dict that fills itself, because a file repeats a few hundred combinations of names millions of times.
    A name that the vocabulary lacks stands for its only one of the same meaning, as "motorcycle" does for "motorbike".
    Looking up any other raises `UserError`.

    Args:
        vocabulary: the data set's names.
        ignore_unknown: give `UNKNOWN_LABEL` for an unknown name, instead of raising.
        keep_unknown_objects: with `ignore_unknown`, an unknown object only loses its class, which becomes -1.
            This is for protocols that never compare object classes.

    Attributes:
        ignored: the unknown names that have been looked up.
    """

    def __init__(
        self, vocabulary: Vocabulary, *, ignore_unknown: bool = False, keep_unknown_objects: bool = False
    ) -> None:
        self._vocabulary = vocabulary
        self._ignore_unknown = ignore_unknown
        self._keep_unknown_objects = keep_unknown_objects
        self.ignored: set[str] = set()
        self._renamed: dict[str, str] = {}

    def notes(self) -> list[str]:
        """Return a sentence on the names that were taken for others, if there are any."""
        pairs = [f"{name} as {other}" for name, other in sorted(self._renamed.items())]
        return [f"Scored under the data set's names: {first_few(pairs, 10)}."] if pairs else []

    def labels_of(self, rows: list[dict[str, Any]]) -> list[Label]:
        """Look up the rows of a detections file.

        Args:
            rows: each has an "action", and may have a "role" and an "object".

        Returns:
            The action, role and object class of each row.

        Raises:
            UserError: for a name that is no string, or is unknown and not to be ignored.
        """
        return [self[row["action"], row.get("role"), row.get("object")] for row in rows]

    def __missing__(self, names: LabelNames) -> Label:
        """Called by dict for a combination that it does not hold yet."""
        action_name, role_name, object_name = names
        if not all(isinstance(name, str) for name in (action_name, role_name or "", object_name or "")):
            raise UserError(f"actions, roles and objects go by name, not {names}")
        label = self._find_label(action_name, role_name, object_name)
        self[names] = label
        return label

    def _find_label(self, action_name: str, role_name: str | None, object_name: str | None) -> Label:
        action_name = self._own_action(action_name)
        object_name = object_name and self._own_object(object_name)
        action = self._index_or_none(action_name, lambda: self._vocabulary.action_index(action_name))
        if action is None:
            return UNKNOWN_LABEL

        role = self._index_or_none(f"{action_name} ({role_name})", lambda: self._role_index(action, role_name or None))
        object_class: int | None = -1
        if object_name:
            object_class = self._index_or_none(object_name, lambda: self._vocabulary.object_index(object_name))
        if object_class is None and self._keep_unknown_objects:
            object_class = -1

        if role is None or object_class is None:
            return UNKNOWN_LABEL
        return action, role, object_class

    def _own_action(self, name: str) -> str:
        own_keys = self._vocabulary.keys["actions"]
        other = _OTHER_ACTIONS.get(name_key(name))
        if name_key(name) in own_keys or other not in own_keys:
            return name
        return self._renamed.setdefault(name, str(other))

    def _own_object(self, name: str) -> str:
        if name_key(name) in self._vocabulary.keys["objects"] or coco_class(name) < 0:
            return name
        meaning = COCO_OBJECTS[coco_class(name)]
        others = [own for own in self._vocabulary.objects if coco_class(own) == coco_class(name)]
        others = others or [own for own in self._vocabulary.objects if meaning in _WIDER_OBJECTS.get(name_key(own), ())]
        return self._renamed.setdefault(name, others[0]) if len(others) == 1 else name

    def _index_or_none(self, name: str, look_up: Callable[[], int]) -> int | None:
        """Call `look_up`. If it fails and unknown names are to be ignored, remember `name` and give None."""
        try:
            return look_up()
        except UserError as error:
            if not self._ignore_unknown:
                raise UserError(f"{error}; --ignore-unknown leaves such detections out") from None
            self.ignored.add(name)
            return None

    def _role_index(self, action: int, role_name: str | None) -> int:
        """As `Vocabulary.role_index`, but an action's only role goes by any name if the data set gives it none."""
        roles = self._vocabulary.roles_of[action]
        has_one_unnamed_role = len(roles) == 1 and self._vocabulary.roles[roles[0]].name is None
        if has_one_unnamed_role and role_name and name_key(role_name) != AGENT:
            return roles[0]
        return self._vocabulary.role_index(self._vocabulary.actions[action], role_name)
