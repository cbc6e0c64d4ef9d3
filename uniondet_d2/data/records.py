"""The one record type that every reader gives: a detectron2 dataset dict with interactions."""

from typing import NotRequired, TypedDict


class Annotation(TypedDict):
    bbox: list[float]
    """Continuous XYXY."""
    bbox_mode: int
    """Always `BoxMode.XYXY_ABS`."""
    category_id: int
    """An index into `vocabulary.objects`."""
    iscrowd: NotRequired[int]
    actions_labelled: NotRequired[bool]
    """False for a person whose actions nobody labelled: neither positive nor negative. Default True."""


class Interaction(TypedDict):
    person: int
    """An index into the record's annotations."""
    object: int
    """An index into the record's annotations, or -1 for none."""
    action: int
    """An index into `vocabulary.actions`."""
    role: int
    """An index into `vocabulary.roles`, or -1 for the person's own action."""
    score: NotRequired[float]
    """A model's probability for this row, used as a soft target. Default 1."""


class Record(TypedDict):
    file_name: str
    image_id: int | str
    height: NotRequired[int]
    width: NotRequired[int]
    """Absent where the annotation file gives no size."""
    annotations: list[Annotation]
    interactions: list[Interaction]
    """A row with a role implies its action, so it needs no row with role -1 beside it."""
    ignore_exif: NotRequired[bool]
    """True where the boxes refer to the stored pixels instead of the upright photo."""
    model_labelled: NotRequired[bool]
