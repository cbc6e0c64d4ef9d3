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
from .catalog import get_vocabulary, vocabulary_dataset
from .photos import read_photo
from .records import Annotation, Interaction, Record


def read_record_photo(record: Record) -> np.ndarray:
    """Read a record's photo in the orientation in which it was labelled.

    Args:
        record: one photo's record.

    Returns:
        (H, W, 3) uint8 BGR pixels.

    Raises:
        UserError: if the photo is unreadable, or is not of the size that the record gives.
    """
    photo = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
    height, width = photo.shape[:2]
    if (record.get("height", height), record.get("width", width)) != (height, width):
        labelled = f"{record['width']} x {record['height']}"
        raise UserError(f"{record['file_name']} is {width} x {height} pixels, but its labels say {labelled}")
    return photo


def map_for_testing(record: Record) -> dict[str, Any]:
    """Make the model's input for evaluation. The photo keeps its own size, since the model resizes it.

    Args:
        record: one photo's record.

    Returns:
        "image", (3, H, W) uint8 BGR, with its "height" and "width". The record's other keys are there too, for an
        evaluator, but not its labels.
    """
    image = torch.from_numpy(read_record_photo(record)).permute(2, 0, 1)
    return _without_labels(record) | {"image": image, "height": image.shape[1], "width": image.shape[2]}


def _without_labels(record: Record) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in ("annotations", "interactions")}


def keep_boxes(record: Record, boxes: np.ndarray) -> Record:
    """Put augmented boxes into a record, and drop crowds and the boxes that a crop has emptied.

    Args:
        record: one photo's record, which is not changed.
        boxes: (G, 4) continuous XYXY, one for each of its annotations.

    Returns:
        A record whose interactions index the remaining boxes. A person whose object is gone keeps the action, and
        loses only that pair.
    """
    annotations: list[Annotation] = []
    new_indices = {-1: -1}
    for index, (annotation, box) in enumerate(zip(record["annotations"], boxes.tolist(), strict=True)):
        if box[2] > box[0] and box[3] > box[1] and not annotation.get("iscrowd"):
            new_indices[index] = len(annotations)
            annotations.append(annotation | {"bbox": box})

    interactions: list[Interaction] = []
    for row in record["interactions"]:
        if row["person"] not in new_indices:
            continue
        person = new_indices[row["person"]]
        if row["object"] in new_indices:
            interactions.append(row | {"person": person, "object": new_indices[row["object"]]})
        else:
            interactions.append(row | {"person": person, "object": -1, "role": -1})
    return record | {"annotations": annotations, "interactions": interactions}


class HoiMapper:
    """Turns a record into a training sample, like detectron2's `DatasetMapper`.

    Build it from a config, and give any of the arguments below as keywords to replace the config's.

    Args:
        vocabulary: what the records' indices refer to.
        sizes: the input sizes, of which each sample gets one at random.
        augmentations: detectron2's augmentations, applied before the resizing.
        augment_model_labelled: whether model-labelled photos are augmented too.

    Example:
        >>> from detectron2.data import transforms as T
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import HoiMapper
        >>> cfg = get_config(overrides={"DATASETS.TRAIN": "vcoco_train"})
        >>> mapper = HoiMapper(cfg, augmentations=[T.RandomBrightness(0.8, 1.2), T.RandomFlip()])
        >>> sample = mapper({"file_name": "demo/football.jpg", "image_id": 1, "annotations": [], "interactions": []})
        >>> sample["image"].shape, type(sample["truth"]).__name__
        (torch.Size([3, 512, 832]), 'GroundTruth')
    """

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        sizes: Sequence[InputSize],
        augmentations: Sequence[T.Augmentation | T.Transform] = (),
        augment_model_labelled: bool = True,
    ) -> None:
        self.vocabulary = vocabulary
        self.sizes = sizes
        self.augmentations = T.AugmentationList(augmentations)
        self.augment_model_labelled = augment_model_labelled

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary | None = None) -> dict[str, Any]:
        """Return the arguments from the INPUT keys of `cfg`. The default `vocabulary` is the one being trained."""
        options = cfg.INPUT
        short_edges = options.MIN_SIZE_TRAIN
        if options.MIN_SIZE_TRAIN_SAMPLING == "range":
            short_edges = range(short_edges[0], short_edges[1] + 1)
        augmentations = []
        if options.CROP.ENABLED:
            augmentations.append(T.RandomCrop(options.CROP.TYPE, options.CROP.SIZE))
        if options.RANDOM_FLIP != "none":
            horizontal = options.RANDOM_FLIP == "horizontal"
            augmentations.append(T.RandomFlip(horizontal=horizontal, vertical=not horizontal))
        return {
            "vocabulary": vocabulary or get_vocabulary(vocabulary_dataset(cfg)),
            "sizes": [InputSize(edge, options.MAX_SIZE_TRAIN, cfg.MODEL.UNIONDET.SIZE_STEP) for edge in short_edges],
            "augmentations": augmentations,
            # With the feature cache, each new view costs a pass of the detector. Model-labelled photos are
            # usually many, so they get only their plain view.
            "augment_model_labelled": not cfg.MODEL.UNIONDET.CACHE.ENABLED,
        }

    def __call__(self, record: Record) -> dict[str, Any]:
        """Read, augment and resize one photo with its labels.

        Args:
            record: one photo's record, which is not changed.

        Returns:
            "image", (3, H, W) uint8 BGR, and "truth", its `GroundTruth` in the same pixels. "height" and "width"
            are those of the photo before any change, and the record's other keys are passed on.
        """
        photo = read_record_photo(record)
        boxes = np.array([annotation["bbox"] for annotation in record["annotations"]]).reshape(-1, 4)
        view = T.AugInput(photo, boxes=boxes)
        if self.augment_model_labelled or not record.get("model_labelled"):
            self.augmentations(view)

        height, width = view.image.shape[:2]
        input_size = self.sizes[np.random.randint(len(self.sizes))]
        new_height, new_width = input_size(height, width)
        pixels = view.image
        if not pixels.flags.c_contiguous:
            # A flip gives a reversed view of the array. NumPy copies that many times faster one colour at a time.
            pixels = np.dstack(np.moveaxis(pixels, 2, 0))
        image = resize_image(torch.from_numpy(pixels).permute(2, 0, 1), (new_height, new_width))
        boxes = view.boxes.clip(0, [width, height] * 2) * ([new_width / width, new_height / height] * 2)
        truth = GroundTruth.from_record(keep_boxes(record, boxes), self.vocabulary)
        sample = {"image": image, "truth": truth, "height": photo.shape[0], "width": photo.shape[1]}
        return _without_labels(record) | sample
