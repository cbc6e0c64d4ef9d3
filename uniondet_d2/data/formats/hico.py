"""What HICO-DET's three formats share."""

from pathlib import Path
from typing import Any

from ...errors import UserError
from ..dataset import HoiDataset, PhotoLabels
from ..vocabularies.hico import HICO_CLASSES, HICO_VOCABULARY
from .photo_folders import SplitFolders, photo_id

_LABELS = [(HICO_VOCABULARY.role_index(verb), HICO_VOCABULARY.object_index(name)) for verb, name in HICO_CLASSES]


class HicoBuilder:
    def __init__(self, path: Path, image_root: Path) -> None:
        places = [folder / "anno.mat" for folder in (path.parent, path.parent.parent, image_root.parent)]
        image_labels = next((place for place in places if place.is_file()), places[-1])
        self.dataset = HoiDataset(HICO_VOCABULARY, [path], image_root, "hico", image_labels=image_labels)
        self._folders = SplitFolders(image_root)

    def add_photo(self, name: str, width: Any = None, height: Any = None, pixel_base: int | str = 1) -> PhotoLabels:
        photo = self.dataset.add_photo(self._folders.place(name), photo_id(name), width, height, pixel_base)
        photo.record["ignore_exif"] = True  # The boxes were drawn on the stored pixels.
        return photo

    def add_pair(self, photo: PhotoLabels, hoi_class: int, person_box: Any, object_box: Any) -> None:
        """Add a pair as it was drawn, for the class at this position in `HICO_CLASSES`."""
        if not 0 <= hoi_class < len(_LABELS):
            raise UserError(f"unknown name: HICO-DET has no class {hoi_class + 1}")
        role, category = _LABELS[hoi_class]
        photo.add_pair(person_box, role, object_box, category)
        self.dataset.redrawn = "HICO_train" in photo.record["file_name"]
