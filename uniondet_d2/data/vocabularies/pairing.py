"""The vocabulary of the pairing prior: HICO-DET's verbs, and one more that stands for any of them.

What the prior learns for that verb, which object a person uses at all, serves verbs that it has never seen.
"""

from ...structures import Role, Vocabulary
from ..records import Record
from .hico import HICO_VOCABULARY
from .vcoco import VCOCO_VOCABULARY

ANY_VERB = "interact"
NO_INTERACTION = "no_interaction"
"""HICO-DET's verb for a person and an object that have nothing to do with each other."""

PAIRING_VOCABULARY = Vocabulary(
    HICO_VOCABULARY.objects, (*HICO_VOCABULARY.actions, ANY_VERB), (*HICO_VOCABULARY.roles, Role(ANY_VERB))
)


def with_any_verb(record: Record) -> Record:
    """Return a copy of a HICO-DET `record` in `PAIRING_VOCABULARY`, in which each real verb also counts as any verb."""
    no_interaction = HICO_VOCABULARY.action_index(NO_INTERACTION)
    action = PAIRING_VOCABULARY.action_index(ANY_VERB)
    role = PAIRING_VOCABULARY.role_index(ANY_VERB)
    rows = record["interactions"]
    added = [row | {"action": action, "role": role} for row in rows if row["action"] != no_interaction]
    return record | {"interactions": [*rows, *added]}


VERBS_OF_VCOCO_ROLES = {
    "hold/obj": "hold",
    "sit/instr": "sit_on",
    "ride/instr": "ride",
    "hit/obj": "hit",
    "eat/obj": "eat",
    "jump/instr": "jump",
    "lay/instr": "lie_on",
    "talk_on_phone/instr": "talk_on",
    "carry/obj": "carry",
    "throw/obj": "throw",
    "catch/obj": "catch",
    "cut/instr": "cut_with",
    "cut/obj": "cut",
    "work_on_computer/instr": "type_on",
    "ski/instr": "ride",
    "surf/instr": "ride",
    "skateboard/instr": "ride",
    "drink/instr": "drink_with",
    "kick/obj": "kick",
    "read/obj": "read",
    "snowboard/instr": "ride",
}
"""HICO-DET's verb for each of V-COCO's roles that has one, by the role's key."""


def shared_classes() -> dict[tuple[str, str], list[int]]:
    """Return, for each verb and object of HICO-DET that V-COCO labels too, the indices of V-COCO's roles for it."""
    classes: dict[tuple[str, str], list[int]] = {}
    for key, verb in VERBS_OF_VCOCO_ROLES.items():
        role = VCOCO_VOCABULARY.keys["roles"].index(key)
        for name in HICO_VOCABULARY.roles[HICO_VOCABULARY.role_index(verb)].objects:
            if VCOCO_VOCABULARY.allowed[VCOCO_VOCABULARY.object_index(name)][role]:
                classes.setdefault((verb, name), []).append(role)
    return classes
