"""From the names that a model or a file uses to a data set's indices."""

from collections.abc import Callable
from typing import Any

from ..errors import UserError
from ..structures import AGENT, Vocabulary, name_key

UNKNOWN = (-1, -1, -1)


class Labels(dict[tuple[str, str | None, str | None], tuple[int, int, int]]):
    """Maps (action, role, object) names to indices, looking each up once.

    An unknown name is an error, or with `ignore_unknown` gives `UNKNOWN`. With `any_object`, for protocols that
    never compare object classes, an ignored object name loses only its class.
    """

    def __init__(self, vocabulary: Vocabulary, *, ignore_unknown: bool = False, any_object: bool = False) -> None:
        self._vocabulary = vocabulary
        self._ignore_unknown = ignore_unknown
        self._any_object = any_object
        self.ignored: dict[str, None] = {}
        """The names that the data set lacks, in order of appearance."""

    def of_records(self, rows: list[dict[str, Any]]) -> list[tuple[int, int, int]]:
        return [self[row["action"], row.get("role"), row.get("object")] for row in rows]

    def __missing__(self, names: tuple[str, str | None, str | None]) -> tuple[int, int, int]:
        action, role, category = names
        if not all(isinstance(name, str) for name in (action, role or "", category or "")):
            raise UserError(f"actions, roles and objects go by name, not {names}")
        vocabulary, label = self._vocabulary, UNKNOWN
        if (index := self._attempt(action, lambda: vocabulary.action_index(action))) is not None:
            role_index = self._attempt(f"{action} ({role})", lambda: self._role(index, role or None))
            class_index = self._attempt(category, lambda: vocabulary.object_index(category)) if category else -1
            if role_index is not None and (class_index is not None or self._any_object):
                label = index, role_index, -1 if class_index is None else class_index
        self[names] = label
        return label

    def _attempt(self, name: str, look_up: Callable[[], int]) -> int | None:
        try:
            return look_up()
        except UserError:
            if not self._ignore_unknown:
                raise
            self.ignored[name] = None
            return None

    def _role(self, action: int, role: str | None) -> int:
        own = self._vocabulary.roles_of[action]
        # A data set that does not name an action's role takes it under any name.
        if role and name_key(role) != AGENT and len(own) == 1 and self._vocabulary.roles[own[0]].name is None:
            return own[0]
        return self._vocabulary.role_index(self._vocabulary.actions[action], role)
