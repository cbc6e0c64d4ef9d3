"""A data set that a user registered with plain `DatasetCatalog.register`. docs/data.md describes its dicts.

The dicts are rearranged into the content of a file in this project's format, so that one reader verifies both.
"""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar, cast

from detectron2.data import DatasetCatalog, Metadata, MetadataCatalog
from detectron2.structures import BoxMode

from ...errors import UserError
from ...structures import AGENT, Vocabulary
from ..dataset import HoiDataset
from ..reading import faults_in, four_numbers
from .native import action_entries, read_native

T = TypeVar("T")


def read_dataset_dicts(name: str) -> HoiDataset:
    """Read and verify a user's own catalog entry.

    Args:
        name: its name in `DatasetCatalog`. Its metadata needs `thing_classes` or `vocabulary`, and may name a
            `protocol`.

    Returns:
        The data set. Keys of the user's own stay in the records and their annotations, for a mapper or a sampler.

    Raises:
        UserError: if the dicts or the metadata lack what is needed.
    """
    dicts = list(DatasetCatalog.get(name))
    metadata = MetadataCatalog.get(name)  # This comes second, since a data set's function often fills it in.
    with faults_in(f"data set {name}"):
        if dicts and not any("interactions" in entry for entry in dicts):
            raise UserError('it is no HOI data set, since none of its dicts has "interactions"')
        folders = [os.path.dirname(os.path.abspath(entry["file_name"])) for entry in dicts]
        image_root = Path(os.path.commonpath(folders) if folders else ".")
        content = _NativeContent(metadata, image_root)
    for position, entry in enumerate(dicts):
        with faults_in(f"data set {name}, dict {position}"):
            content.add(entry, position)
    with faults_in(f"data set {name}"):
        dataset = read_native(content.sections, Path(name), image_root)

    dataset.protocol = metadata.get("protocol", dataset.protocol)
    dataset.problems = [
        problem._replace(record=content.origins.get(problem.record, problem.record)) for problem in dataset.problems
    ]
    if not dataset.problems:  # Otherwise some labels are left out, and the rest no longer line up with the dicts.
        for record, entry in zip(dataset.records, dicts, strict=True):
            _keep_own_keys(cast(dict[str, Any], record), entry)
    return dataset


class _NativeContent:
    """Collects dataset dicts as the sections of a file in this project's format.

    Attributes:
        sections: what such a file would hold.
        origins: where each row of the sections came from, so that a problem names the user's own dict.
    """

    def __init__(self, metadata: Metadata, image_root: Path) -> None:
        self._vocabulary: Vocabulary | None = metadata.get("vocabulary")
        self._image_root = image_root
        if self._vocabulary is not None:
            objects = self._vocabulary.objects
            self._actions = self._vocabulary.actions
            declared_actions: Sequence[Any] = action_entries(self._vocabulary)
        elif metadata.get("thing_classes"):
            objects = metadata.thing_classes
            self._actions = declared_actions = metadata.get("action_classes", ())
        else:
            raise UserError("its MetadataCatalog entry needs thing_classes, or a vocabulary")
        self.origins: dict[str, str] = {}
        self.sections: dict[str, Any] = {
            "categories": [{"id": index, "name": name} for index, name in enumerate(objects)],
            "actions": declared_actions,
            "images": [],
            "annotations": [],
            "interactions": [],
        }

    def add(self, entry: Mapping[str, Any], position: int) -> None:
        """Add the dict of one photo, which is at `position` in the user's list."""
        image_id = _plain(entry.get("image_id", position))
        file_name = os.path.relpath(entry["file_name"], self._image_root)
        self._append("images", {**entry, "id": image_id, "file_name": file_name}, f"dict {position}")

        def box_id(index: Any) -> str:
            return f"{_plain(index)} of dict {position}"

        for index, annotation in enumerate(entry.get("annotations", ())):
            box = {
                **annotation,
                "id": box_id(index),
                "image_id": image_id,
                "category_id": _plain(annotation["category_id"]),
                "bbox": _as_xywh(annotation),
            }
            self._append("annotations", box, f"dict {position}, annotations[{index}]")
        for index, interaction in enumerate(entry.get("interactions", ())):
            row = {**interaction, "person": box_id(interaction["person"]), **self._names(interaction)}
            if interaction.get("object") not in (None, -1):
                row["object"] = box_id(interaction["object"])
            self._append("interactions", row, f"dict {position}, interactions[{index}]")

    def _append(self, section: str, row: dict[str, Any], origin: str) -> None:
        self.origins[f"{section}[{len(self.sections[section])}]"] = origin
        self.sections[section].append(row)

    def _names(self, interaction: Mapping[str, Any]) -> dict[str, Any]:
        """The action and the role by name, whether the user gave names or indices."""
        action = interaction["action"]
        if isinstance(action, Integral):
            action = _look_up(self._actions, int(action), "action", "action_classes or vocabulary")
        role = interaction.get("role")
        if role == -1:
            role = AGENT
        elif isinstance(role, Integral):
            roles = self._vocabulary.roles if self._vocabulary else ()
            role = _look_up(roles, int(role), "role", "vocabulary").name
        return {"action": action, "role": role}


def _look_up(items: Sequence[T], index: int, kind: str, metadata_key: str) -> T:
    if not 0 <= index < len(items):
        raise UserError(f"the {kind} {index} is not among the {len(items)} of the metadata's {metadata_key}")
    return items[index]


def _plain(value: Any) -> Any:
    """NumPy's integers as Python's."""
    return int(value) if isinstance(value, Integral) else value


def _as_xywh(annotation: Mapping[str, Any]) -> list[float]:
    # `BoxMode.convert` would round the numbers to 32 bits.
    box = four_numbers(annotation["bbox"])
    if annotation["bbox_mode"] == BoxMode.XYWH_ABS:
        return box
    if annotation["bbox_mode"] != BoxMode.XYXY_ABS:
        raise UserError('"bbox_mode" must be BoxMode.XYXY_ABS or BoxMode.XYWH_ABS')
    x1, y1, x2, y2 = box
    return [x1, y1, x2 - x1, y2 - y1]


def _keep_own_keys(record: dict[str, Any], entry: Mapping[str, Any]) -> None:
    """Copy into `record` what the reader does not know of, such as a photo's sampling weight or a box's mask."""
    for key, value in entry.items():
        record.setdefault(key, value)
    for annotation, original in zip(record["annotations"], entry.get("annotations", ()), strict=True):
        for key, value in original.items():
            annotation.setdefault(key, value)
