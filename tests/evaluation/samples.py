"""Scored detections for the tests of the mistakes and of the report."""

from tests.data.samples import PLAYER, RACKET, WALKER, row, save, save_lines, tennis
from uniondet_d2.data import load_dataset
from uniondet_d2.evaluation import score_file

# Names that a page would take for HTML if it did not escape them.
MARKUP_ACTION = '<b>swing</b> & "hit"'
MARKUP_PHOTO = "<i>a.jpg"


def results_with_each_mistake(folder):
    """Five photos of a player, with one mistake of each kind among the five best detections."""
    content = tennis()
    player, racket, walker = content["annotations"]
    content.update(images=[], annotations=[], interactions=[])
    for photo, name in enumerate([MARKUP_PHOTO, "1.jpg", "2.jpg", "3.jpg", "4.jpg"]):
        player_id = 10 * photo
        content["images"].append({"id": photo, "file_name": name})
        for offset, annotation in enumerate([player, racket, walker]):
            content["annotations"].append(annotation | {"id": player_id + offset, "image_id": photo})
        content["interactions"].append({"person": player_id, "action": MARKUP_ACTION, "object": player_id + 1})
    content["interactions"].append({"person": 2, "action": "walk"})

    pairs = [
        (PLAYER, RACKET),  # Right.
        (PLAYER, RACKET),  # A duplicate.
        (RACKET, RACKET),  # A wrong person box.
        (PLAYER, WALKER),  # A wrong object box.
        (WALKER, RACKET),  # A person who does not do this action.
        (RACKET, RACKET),  # Wrong too, but not among the five best.
    ]
    rows = [row(MARKUP_ACTION, 1 - rank / 10, *pair, "tennis racket") for rank, pair in enumerate(pairs)]
    detections = save_lines(folder / "detections.jsonl", {MARKUP_PHOTO: [*rows, row("walk", 0.5, WALKER)]})
    return score_file(detections, load_dataset(save(folder / "set.json", content)), missing="empty")
