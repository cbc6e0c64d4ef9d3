"""COCO's 80 object classes, which the pretrained detectors know, and the other names that people have for them."""

from collections.abc import Iterable

from detectron2.data.datasets.builtin_meta import COCO_CATEGORIES

from .vocabulary import name_key

COCO_IDS: dict[str, int] = {row["name"]: row["id"] for row in COCO_CATEGORIES if row["isthing"]}
"""The category id in COCO's files (1 to 90, with gaps) of each name, in the order of `COCO_OBJECTS`."""

COCO_OBJECTS = tuple(COCO_IDS)
"""The names, in the order of detectron2's contiguous class indices 0 to 79."""

# Synonyms, and kinds of a thing that COCO files under its class.
_OTHER_NAMES = {
    "person": "people, man, men, woman, women, child, children, kid, boy, girl, baby, someone, somebody",
    "bicycle": "bike, cycle",
    "car": "automobile, taxi, cab, suv",
    "motorcycle": "motorbike, motor bike, motor cycle, dirt bike, moped, motor scooter",
    "airplane": "aeroplane, plane, aircraft, jet",
    "train": "tram, locomotive",
    "truck": "lorry, van, pickup",
    "boat": "ship, canoe, kayak, rowboat, sailboat, yacht",
    "traffic light": "traffic signal, stoplight",
    "fire hydrant": "hydrant",
    "bird": "pigeon, duck, parrot, seagull",
    "cat": "kitten",
    "dog": "puppy",
    "horse": "pony",
    "sheep": "lamb",
    "cow": "cattle, calf, bull",
    "backpack": "rucksack, back pack, knapsack",
    "umbrella": "parasol",
    "handbag": "purse, hand bag",
    "tie": "necktie",
    "suitcase": "luggage",
    "frisbee": "frisby, flying disc",
    "skis": "ski",
    "sports ball": "ball, football, basketball, baseball, volleyball",
    "baseball bat": "bat",
    "baseball glove": "mitt",
    "skateboard": "skate board",
    "snowboard": "snow board",
    "surfboard": "surf board",
    "tennis racket": "racket, racquet",
    "wine glass": "wineglass",
    "cup": "mug, teacup",
    "knife": "knives",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "chair": "armchair",
    "couch": "sofa, settee",
    "potted plant": "houseplant, house plant, pot plant",
    "dining table": "table",
    "tv": "television, telly, monitor, tv set",
    "laptop": "notebook computer, laptop computer",
    "remote": "remote control",
    "cell phone": "phone, cellphone, smartphone, mobile, iphone",
    "microwave": "microwave oven",
    "oven": "stove",
    "refrigerator": "fridge",
    "teddy bear": "teddy",
    "hair drier": "hair dryer, hairdryer, hairdrier",
    "toothbrush": "tooth brush",
}
_CLASSES_BY_KEY = {
    name_key(name): index
    for index, coco_name in enumerate(COCO_OBJECTS)
    for name in [coco_name, *_OTHER_NAMES.get(coco_name, coco_name).split(",")]
}


def coco_class(name: str) -> int:
    """Find the COCO class that a detector would give a thing.

    Args:
        name: COCO's own name or a common other one. It may be a plural, and may follow words such as "the red".

    Returns:
        An index into `COCO_OBJECTS`, or -1 if there is no such class.

    Example:
        >>> [COCO_OBJECTS[coco_class(name)] for name in ("Sofa", "mountain bikes", "a hot dog")]
        ['couch', 'bicycle', 'hot dog']
        >>> coco_class("guitar")
        -1
    """
    words = name_key(name).split("_")
    # An English name ends in what the thing is, so words are dropped from its start until the rest is known.
    for start in range(len(words)):
        key = "_".join(words[start:])
        for singular in (key, key.removesuffix("s"), key.removesuffix("es")):
            if singular in _CLASSES_BY_KEY:
                return _CLASSES_BY_KEY[singular]
    return -1


def with_coco_first(names: Iterable[str]) -> tuple[str, ...]:
    """Return COCO's objects in their order, followed by the other `names`. Each of the names keeps its spelling."""
    return tuple({name_key(name): name for name in (*COCO_OBJECTS, *names)}.values())
