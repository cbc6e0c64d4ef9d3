"""Which of a data set's photos a detections file means."""

import os
import re
import unicodedata
from collections import defaultdict

from ..data.dataset import HoiDataset
from ..errors import UserError, first_few

_BENCHMARKS = ("coco_", "hico_")
_COCO_NAME = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})\.\w+")


def _parts(path: str) -> tuple[str, ...]:
    """What paths are compared by: neither letter case, Unicode form nor the kind of slash matters."""
    text = unicodedata.normalize("NFC", path.strip()).casefold().replace("\\", "/")
    return tuple(part for part in text.split("/") if part not in ("", "."))


def _differ(first: str, second: str) -> bool:
    return os.path.isfile(first) and os.path.isfile(second) and os.path.getsize(first) != os.path.getsize(second)


class PhotoIndex:
    """Finds photos by name, and remembers in `seen` which it found."""

    def __init__(self, dataset: HoiDataset) -> None:
        self._dataset = dataset
        self._by_id = {record["image_id"]: photo for photo, record in enumerate(dataset.records)}
        self._by_path: dict[str, int] = {}
        self._by_tail: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_name: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for photo, record in enumerate(dataset.records):
            self._by_path[path := os.path.abspath(record["file_name"])] = photo
            parts = _parts(path)
            for start in range(len(parts)):
                self._by_tail[parts[start:]].append(photo)
            self._by_name[_parts(dataset.photo_name(record))].append(photo)
        self.seen: set[int] = set()

    def by_id(self, image_id: int | str) -> int:
        if image_id not in self._by_id:
            raise self._absent(image_id)
        self.seen.add(self._by_id[image_id])
        return self._by_id[image_id]

    def claim(self, name: str, path: str | None = None) -> int:
        """The photo called `name`, or lying at `path`. Each can be claimed once."""
        photo = self._by_path.get(os.path.abspath(path)) if path else None
        if photo is None:
            photo = self._find(name)
            # Splits of a user's set often number their photos alike. The benchmarks' names are unique.
            own = self._dataset.records[photo]["file_name"]
            if path and not _parts(own)[-1].startswith(_BENCHMARKS) and _differ(path, own):
                raise UserError(f"{path} is not the same file as {own}; is this the right split?")
        if photo in self.seen:
            raise UserError(f"a second entry for {self._name(photo)}, here called {name!r}")
        self.seen.add(photo)
        return photo

    def _find(self, name: str) -> int:
        parts = _parts(name)
        candidates = self._by_name.get(parts) or self._by_tail.get(parts)
        for start in range(1, len(parts)):  # The name may have more folders than the data set's has.
            candidates = candidates or self._by_name.get(parts[start:])
        if not candidates and parts and parts[-1].startswith(_BENCHMARKS):  # Unique in any folder.
            candidates = self._by_tail.get(parts[-1:])
        if not candidates and parts and self._dataset.protocol == "vcoco":
            number = _COCO_NAME.fullmatch(parts[-1])  # COCO 2017 renamed the photos but kept their ids.
            candidates = [self._by_id[int(number[1])]] if number and int(number[1]) in self._by_id else None
        if not candidates:
            raise self._absent(name)
        if len(candidates) > 1:
            candidates = [photo for photo in candidates if self._name(photo) == name] or candidates
        if len(candidates) > 1:
            options = first_few([self._name(photo) for photo in candidates])
            raise UserError(f"{name!r} could be any of {options}; give the folder in the name")
        return candidates[0]

    def _name(self, photo: int) -> str:
        return self._dataset.photo_name(self._dataset.records[photo])

    def _absent(self, name: object) -> UserError:
        return UserError(f"photo {name!r} is not in {self._dataset.files[0].name}; is this the right split?")
