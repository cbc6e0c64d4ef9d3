"""A drawn data set and a RetinaNet small enough to learn it in seconds."""

import json

import cv2
import numpy as np

from uniondet_d2 import get_config

COLORS = {"person": (0, 0, 255), "ball": (0, 255, 0), "kite": (255, 0, 0)}
# Boxes as XYXY, and (person, action, object). In the first, only one person has the ball.
SCENES = [
    ([("person", (8, 40, 40, 104)), ("ball", (42, 72, 74, 104)), ("person", (90, 8, 122, 72))], [(0, "kick", 1)]),
    ([("person", (70, 56, 102, 120)), ("kite", (60, 14, 100, 50))], [(0, "fly", 1)]),
    ([("person", (60, 30, 92, 94)), ("ball", (24, 62, 56, 94)), ("kite", (84, 94, 124, 126))], [(0, "kick", 1)]),
    ([("person", (40, 30, 72, 94))], [(0, "wave", None)]),
]

TINY = {
    "MODEL.WEIGHTS": "",
    "MODEL.DEVICE": "cpu",
    "MODEL.UNIONDET.PRECISION": "fp32",
    "MODEL.PIXEL_STD": [57.0, 57.0, 57.0],
    "MODEL.BACKBONE.FREEZE_AT": 0,
    "MODEL.RESNETS.STEM_OUT_CHANNELS": 8,
    "MODEL.RESNETS.RES2_OUT_CHANNELS": 8,
    "MODEL.RESNETS.WIDTH_PER_GROUP": 4,
    "MODEL.RESNETS.STRIDE_IN_1X1": False,
    "MODEL.FPN.OUT_CHANNELS": 32,
    "MODEL.RETINANET.NUM_CONVS": 1,
    "MODEL.UNIONDET.HEAD.IN_FEATURES": ["p4", "p5"],
    "MODEL.UNIONDET.UNION.ANCHOR_SIZES": [[64, 80], [100, 128]],
    "MODEL.UNIONDET.HEAD.CONV_DIM": 32,
    "MODEL.UNIONDET.HEAD.NUM_CONVS": 1,
    "MODEL.UNIONDET.SCORER.WIDTH": 32,
    "MODEL.UNIONDET.SHORT_EDGE": 128,
    "INPUT.MIN_SIZE_TRAIN": (128,),
    "DATALOADER.NUM_WORKERS": 0,
    "SOLVER.IMS_PER_BATCH": 4,
    "SOLVER.WARMUP_ITERS": 5,
    "SOLVER.BASE_LR": 0.002,
    "SEED": 0,
}


def write_dataset(folder, scenes=SCENES):
    """Draw the photos, and return the path of their labels."""
    folder.mkdir(parents=True, exist_ok=True)
    content = {
        "version": 1,
        "categories": [{"id": index, "name": name} for index, name in enumerate(COLORS)],
        "actions": [
            {"name": "kick", "roles": [{"objects": ["ball"]}]},
            {"name": "fly", "roles": [{"objects": ["kite"]}]},
            {"name": "wave", "roles": []},
        ],
        "images": [],
        "annotations": [],
        "interactions": [],
    }
    for number, (boxes, facts) in enumerate(scenes):
        photo, first = np.full((128, 128, 3), 90 + 10 * number, np.uint8), len(content["annotations"]) + 1
        for offset, (name, (x1, y1, x2, y2)) in enumerate(boxes):
            photo[y1:y2, x1:x2] = COLORS[name]
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "category_id": list(COLORS).index(name)}
            content["annotations"].append({"id": first + offset, "image_id": number, **box})
        for person, action, target in facts:
            row = {"person": first + person, "action": action}
            content["interactions"].append(row if target is None else row | {"object": first + target})
        cv2.imwrite(str(folder / f"{number}.png"), photo)
        content["images"].append({"id": number, "file_name": f"{number}.png", "height": 128, "width": 128})
    (folder / "labels.json").write_text(json.dumps(content))
    return folder / "labels.json"


def tiny_config(name="V-COCO/uniondet_R_50_FPN", **overrides):
    """Keys in `overrides` have "__" for each dot."""
    settings = {key.replace("__", "."): value for key, value in overrides.items()}
    tiny = dict(TINY)
    # A model refuses the keys that it would ignore.
    if "points" in name:
        del tiny["MODEL.UNIONDET.UNION.ANCHOR_SIZES"]
    if settings.get("MODEL.UNIONDET.SCORER.NAME") == "LearnedScorer":
        del tiny["MODEL.UNIONDET.SCORER.WIDTH"]
    return get_config(name, tiny | settings)


def command_line(overrides):
    return [str(word) for pair in overrides.items() for word in pair]


def noise_photo(height=100, width=140, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 12, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
