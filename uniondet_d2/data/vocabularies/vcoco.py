"""V-COCO's actions and roles (Gupta and Malik, 2015)."""

from ...structures import Role, Vocabulary
from ...structures.coco import COCO_OBJECTS

_SEATS = "bench, chair, couch, bed, toilet, dining table"

# In the order of the official files, with the object classes that they expect in each role ("" for any).
# The role "obj" is what the action is done to, and "instr" is the instrument that it is done with.
_ROLES_BY_ACTION: dict[str, dict[str, str]] = {
    "hold": {"obj": ""},
    "stand": {},
    "sit": {"instr": f"bicycle, motorcycle, horse, elephant, {_SEATS}, suitcase, handbag, backpack"},
    "ride": {"instr": "bicycle, motorcycle, bus, truck, boat, train, airplane, car, horse, elephant"},
    "walk": {},
    "look": {"obj": ""},
    "hit": {"instr": "tennis racket, baseball bat", "obj": "sports ball"},
    "eat": {
        "obj": "banana, apple, sandwich, orange, carrot, broccoli, hot dog, pizza, cake, donut",
        "instr": "fork, knife, spoon",
    },
    "jump": {"instr": "snowboard, skis, skateboard, surfboard"},
    "lay": {"instr": "bench, dining table, toilet, bed, couch, chair"},
    "talk_on_phone": {"instr": "cell phone"},
    "carry": {"obj": ""},
    "throw": {"obj": "sports ball, frisbee"},
    "catch": {"obj": "sports ball, frisbee"},
    "cut": {"instr": "scissors, fork, knife", "obj": ""},
    "run": {},
    "work_on_computer": {"instr": "laptop"},
    "ski": {"instr": "skis"},
    "surf": {"instr": "surfboard"},
    "skateboard": {"instr": "skateboard"},
    "smile": {},
    "drink": {"instr": "wine glass, bottle, cup, bowl"},
    "kick": {"obj": "sports ball"},
    "point": {"instr": ""},
    "read": {"obj": "book"},
    "snowboard": {"instr": "snowboard"},
}


def _build_vocabulary() -> Vocabulary:
    roles = []
    for action, objects_by_role in _ROLES_BY_ACTION.items():
        for role, names in objects_by_role.items():
            objects = tuple(names.split(", ")) if names else ()
            # V-COCO labels an action even when its object has no box, so every role is optional.
            roles.append(Role(action, role, objects, optional=True))
    return Vocabulary(COCO_OBJECTS, tuple(_ROLES_BY_ACTION), tuple(roles))


VCOCO_VOCABULARY = _build_vocabulary()
"""COCO's 80 objects in COCO's order, and the 26 actions with their 25 roles in the order of the official files."""
