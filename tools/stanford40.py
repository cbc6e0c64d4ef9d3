"""Write Stanford 40's training photos as a data set of V-COCO's actions, for fitting the default model's probe.

It reads stanford40/train.json under DETECTRON2_DATASETS; docs/model-card.md gives that file's form.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from detectron2.structures import BoxMode

from uniondet_d2 import Vocabulary
from uniondet_d2.data import Record, write_hoi_dataset
from uniondet_d2.data.builtin import datasets_root

CLASSES_OF_VERB = {
    "ride": ("riding_a_bike", "riding_a_horse", "rowing_a_boat"),
    "cut": ("cutting_vegetables", "cutting_trees"),
    "talk_on_phone": ("phoning",),
    "drink": ("drinking",),
    "read": ("reading",),
    "work_on_computer": ("using_a_computer",),
    "jump": ("jumping",),
    "run": ("running",),
    "throw": ("throwing_frisby",),
}
"""The nine of V-COCO's actions that Stanford 40 has."""
ABSENT_VERBS = ("eat", "hit", "kick", "ski", "surf", "skateboard", "snowboard")
"""Those that none of its classes involves. Of the rest, such as "hold" and "sit", its labels say nothing."""


def read_split(split: str) -> list[dict[str, Any]]:
    """Return the "file_name" as a whole path, the "action" and the "person_box" of each photo of a `split`."""
    folder = datasets_root() / "stanford40"
    entries = json.loads((folder / f"{split}.json").read_bytes())
    return [entry | {"file_name": str(folder / "photos" / entry["file_name"])} for entry in entries]


def write_training_set(path: Path) -> None:
    """Write the training photos to `path`, each with its one labelled person."""
    vocabulary = Vocabulary(("person",), (*CLASSES_OF_VERB, *ABSENT_VERBS), ())
    records: list[Record] = []
    for number, entry in enumerate(read_split("train"), start=1):
        actions = [index for index, classes in enumerate(CLASSES_OF_VERB.values()) if entry["action"] in classes]
        records.append(
            {
                "file_name": entry["file_name"],
                "image_id": number,
                "annotations": [{"bbox": entry["person_box"], "bbox_mode": BoxMode.XYXY_ABS, "category_id": 0}],
                "interactions": [{"person": 0, "object": -1, "action": action, "role": -1} for action in actions],
            }
        )
    write_hoi_dataset(path, vocabulary, records, image_root=datasets_root() / "stanford40" / "photos")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .json file to write")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="also fill this with links to those photos")
    args = parser.parse_args()
    write_training_set(args.output)
    if args.photos:
        args.photos.mkdir(parents=True, exist_ok=True)
        for photo in (Path(entry["file_name"]).absolute() for entry in read_split("train")):
            (args.photos / photo.name).unlink(missing_ok=True)
            (args.photos / photo.name).symlink_to(photo)
