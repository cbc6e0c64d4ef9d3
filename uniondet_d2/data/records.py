"""The one record type that every reader gives: a detectron2 dataset dict with interactions.

These types only describe the keys. A record is a plain dict.
"""

from typing import NotRequired, TypedDict


class Annotation(TypedDict):
    """One box in a photo, as in detectron2's "annotations".

    Attributes:
        bbox: continuous XYXY, in the photo's pixels.
        bbox_mode: always `BoxMode.XYXY_ABS`.
        category_id: an index into `vocabulary.objects`.
        iscrowd: as in COCO, 1 for a box around many things of its class. Default 0.
        actions_labelled: False for a person whose actions nobody labelled, and who is therefore neither a positive nor
            a negative. Default True.
    """

    bbox: list[float]
    bbox_mode: int
    category_id: int
    iscrowd: NotRequired[int]
    actions_labelled: NotRequired[bool]


class Interaction(TypedDict):
    """One label: a person does an action, perhaps with an object.

    Attributes:
        person: an index into the record's annotations.
        object: an index into the record's annotations, or -1 for none.
        action: an index into `vocabulary.actions`.
        role: an index into `vocabulary.roles`, or -1 for the person's own action.
        score: a model's probability for this row, used as a soft target. Default 1.
    """

    person: int
    object: int
    action: int
    role: int
    score: NotRequired[float]


class Record(TypedDict):
    """One photo and its labels.

    Attributes:
        file_name: the photo's path.
        image_id: what identifies the photo in its data set.
        height: in pixels; absent where the annotation file gives no size.
        width: likewise.
        annotations: the boxes of the people and objects.
        interactions: what the people do. A row with a role implies its action, so it needs no row with role -1 beside
            it.
        ignore_exif: True where the boxes refer to the stored pixels instead of the upright photo. Default False.
        model_labelled: True where a model made the labels. Default False.

    Example:
        >>> from detectron2.structures import BoxMode
        >>> from uniondet_d2.data import VCOCO_VOCABULARY as vocabulary
        >>> person = {"bbox": [10, 0, 30, 40], "bbox_mode": BoxMode.XYXY_ABS, "category_id": vocabulary.person}
        >>> smiles = {"person": 0, "object": -1, "action": vocabulary.action_index("smile"), "role": -1}
        >>> record = Record(file_name="a.jpg", image_id=1, annotations=[person], interactions=[smiles])
        >>> record["interactions"]
        [{'person': 0, 'object': -1, 'action': 20, 'role': -1}]
    """

    file_name: str
    image_id: int | str
    height: NotRequired[int]
    width: NotRequired[int]
    annotations: list[Annotation]
    interactions: list[Interaction]
    ignore_exif: NotRequired[bool]
    model_labelled: NotRequired[bool]
