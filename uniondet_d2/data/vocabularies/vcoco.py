"""V-COCO's actions and roles (Gupta and Malik, 2015)."""

from ...structures import Role, Vocabulary
from ...structures.coco import COCO_OBJECTS

_SEATS = "bench, chair, couch, bed, toilet, dining table"

# In the order of the official files, with the object classes that they expect in each role ("" for any).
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

VCOCO_VOCABULARY = Vocabulary(
    objects=COCO_OBJECTS,
    actions=tuple(_ROLES_BY_ACTION),
    roles=tuple(
        Role(action, role, tuple(objects.split(", ")) if objects else (), optional=True)
        for action, roles in _ROLES_BY_ACTION.items()
        for role, objects in roles.items()
    ),
)
