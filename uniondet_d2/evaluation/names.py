"""From the names that a model or a file uses to a data set's indices."""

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

    def __missing__(self, names: tuple[str, str | None, str | None]) -> tuple[int, int, int]:
        action, role, category = names
        if not all(isinstance(name, str) for name in (action, role or "", category or "")):
            raise UserError(f"actions, roles and objects go by name, not {names}")
        label, unknown = UNKNOWN, action
        try:
            index = self._vocabulary.action_index(action)
            unknown = f"{action} ({role})"
            indices = index, self._role(index, role or None)
            label, unknown = (*indices, -1) if self._any_object or not category else UNKNOWN, category or ""
            if category:
                label = *indices, self._vocabulary.object_index(category)
        except UserError:
            if not self._ignore_unknown:
                raise
            self.ignored[unknown] = None
        self[names] = label
        return label

    def _role(self, action: int, role: str | None) -> int:
        own = self._vocabulary.roles_of[action]
        # A data set that does not name an action's role takes it under any name.
        if role and name_key(role) != AGENT and len(own) == 1 and self._vocabulary.roles[own[0]].name is None:
            return own[0]
        return self._vocabulary.role_index(self._vocabulary.actions[action], role)
