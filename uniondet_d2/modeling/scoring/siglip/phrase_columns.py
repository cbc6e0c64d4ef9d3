"""The phrases of a vocabulary, which take the place of its roles in a `PhraseScorer`'s scores."""

import torch
from torch import nn

from ....structures import Vocabulary
from ....structures.coco import COCO_OBJECTS, coco_class
from ...appearance.phrases import Phrase
from ..compatibility import Compatibility


class PhraseColumns(Compatibility):
    """One column for each role with each of its objects, and one for each action that takes no object.

    Args:
        vocabulary: its objects start with COCO's 80 in their order. A role that lists no objects takes those.

    Attributes:
        phrases: the names of each column.
        detectable: (F,) whether its object is, or is another name for, one of COCO's classes.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        nn.Module.__init__(self)
        columns = [(action, -1, -1) for action in vocabulary.objectless_actions]
        for index, role in enumerate(vocabulary.roles):
            objects = [*map(vocabulary.object_index, role.objects)] or range(len(COCO_OBJECTS))
            columns += [(vocabulary.role_actions[index], index, name) for name in objects]
        self.phrases = [
            Phrase(vocabulary.actions[action], vocabulary.objects[name] if name >= 0 else "")
            for action, _, name in columns
        ]
        classes = torch.tensor([coco_class(phrase.object) for phrase in self.phrases])
        actions, roles, objects = torch.tensor(columns).T.contiguous()
        is_optional = torch.tensor([role < 0 or vocabulary.roles[role].optional for role in roles.tolist()])
        self.register_tables(
            allowed=torch.arange(len(COCO_OBJECTS))[:, None] == classes,
            optional=is_optional | (classes < 0),  # What no detector finds could otherwise never be named.
            role_actions=actions,
            roles=roles,
            objects=objects,
            # An action without an object is a column here, so only named roles need the person's own row.
            has_own_row=torch.tensor([vocabulary.has_named_roles and bool(roles) for roles in vocabulary.roles_of]),
            detectable=classes >= 0,
        )
