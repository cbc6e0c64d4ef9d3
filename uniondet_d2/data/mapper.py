"""From a record to the model's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import transforms as T

from ..errors import UserError
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.input_size import InputSize, resize_image
from .photos import read_photo
from .records import Annotation, Record


def read_record_photo(record: Record) -> np.ndarray:
    photo = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
    height, width = photo.shape[:2]
    if (record.get("height", height), record.get("width", width)) != (height, width):
        labelled = f"{record['width']} x {record['height']}"
        raise UserError(f"{record['file_name']} is {width} x {height} pixels, but its labels say {labelled}")
    return photo


def map_for_testing(record: Record) -> dict[str, Any]:
    """The photo at its own size, as the model resizes it."""
    image = torch.from_numpy(read_record_photo(record)).permute(2, 0, 1)
    names = {"file_name": record["file_name"], "image_id": record["image_id"]}
    return {**names, "image": image, "height": image.shape[1], "width": image.shape[2]}


def keep_boxes(record: Record, boxes: np.ndarray) -> Record:
    """The record with these boxes, less crowds and empty ones, and with its pairs renumbered.

    A person whose object is gone keeps the action, and loses only that pair.
    """
    annotations: list[Annotation] = []
    places = {-1: -1}
    for index, (annotation, box) in enumerate(zip(record["annotations"], boxes.tolist(), strict=True)):
        if box[2] > box[0] and box[3] > box[1] and not annotation.get("iscrowd"):
            places[index] = len(annotations)
            annotations.append(annotation | {"bbox": box})
    interactions = [
        row
        | {
            "person": places[row["person"]],
            "object": places.get(row["object"], -1),
            "role": row["role"] if row["object"] in places else -1,
        }
        for row in record["interactions"]
        if row["person"] in places
    ]
    return record | {"annotations": annotations, "interactions": interactions}


class HoiMapper:
    """Gives a training sample: the augmented and resized "image", and its labels as "truth"."""

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        sizes: Sequence[InputSize],
        augmentations: Sequence[T.Augmentation | T.Transform] = (),
        augment_model_labelled: bool = True,
    ) -> None:
        self.vocabulary, self.sizes = vocabulary, sizes
        self.augmentations, self.augment_model_labelled = T.AugmentationList(augmentations), augment_model_labelled

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary) -> dict[str, Any]:
        options, edges = cfg.INPUT, cfg.INPUT.MIN_SIZE_TRAIN
        if options.MIN_SIZE_TRAIN_SAMPLING == "range":
            edges = range(edges[0], edges[1] + 1)
        augmentations = [T.RandomCrop(options.CROP.TYPE, options.CROP.SIZE)] if options.CROP.ENABLED else []
        if options.RANDOM_FLIP != "none":
            horizontal = options.RANDOM_FLIP == "horizontal"
            augmentations.append(T.RandomFlip(horizontal=horizontal, vertical=not horizontal))
        return {
            "vocabulary": vocabulary,
            "sizes": [InputSize(edge, options.MAX_SIZE_TRAIN, cfg.MODEL.UNIONDET.SIZE_STEP) for edge in edges],
            "augmentations": augmentations,
            # Each new view costs a detector pass, and the labeller has already cached the plain one.
            "augment_model_labelled": not cfg.MODEL.UNIONDET.CACHE.ENABLED,
        }

    def __call__(self, record: Record) -> dict[str, Any]:
        boxes = np.array([annotation["bbox"] for annotation in record["annotations"]]).reshape(-1, 4)
        view = T.AugInput(read_record_photo(record), boxes=boxes)
        if self.augment_model_labelled or not record.get("model_labelled"):
            self.augmentations(view)
        height, width = view.image.shape[:2]
        rows, columns = self.sizes[np.random.randint(len(self.sizes))](height, width)
        # A flip is a reversed view, which NumPy copies many times faster a colour at a time.
        pixels = view.image if view.image.flags.c_contiguous else np.dstack(np.moveaxis(view.image, 2, 0))
        image = resize_image(torch.from_numpy(pixels).permute(2, 0, 1), (rows, columns))
        boxes = view.boxes.clip(0, [width, height] * 2) * ([columns / width, rows / height] * 2)
        return {"image": image, "truth": GroundTruth.from_record(keep_boxes(record, boxes), self.vocabulary)}
