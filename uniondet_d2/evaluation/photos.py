"""From the names of photos in a detections file to their positions in a data set."""

import os
import re
import unicodedata
from collections import defaultdict

from ..data.dataset import HoiDataset
from ..data.detections import name_as_text
from ..data.photos import photo_digest
from ..data.records import Record
from ..errors import UserError, first_few

# The photos of COCO and HICO-DET have names that start like this. No two share a name, whatever their folders.
_UNIQUE_NAME_PREFIXES = ("coco_", "hico_")
# Matches COCO 2014's coco_val2014_000000000042.jpg and COCO 2017's 000000000042.jpg. The group is the photo's id.
_COCO_NAME = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})\.\w+")

_PathParts = tuple[str, ...]


class PhotoIndex:
    """Finds a data set's photos by name, path or id, and remembers which it has found.

    A file is often written on another machine or from another folder, so a name may have more or fewer folders
    than the data set's. Letter case, Unicode form and the kind of slash do not matter either.

    Args:
        dataset: whose photos to find.

    Attributes:
        seen: the positions in `dataset.records` of the photos found so far.
    """

    def __init__(self, dataset: HoiDataset) -> None:
        self._dataset = dataset
        self._by_id: dict[int | str, int] = {}
        self._by_absolute_path: dict[str, int] = {}
        self._by_path_ending: dict[_PathParts, list[int]] = defaultdict(list)
        self._by_name: dict[_PathParts, list[int]] = defaultdict(list)
        for photo, record in enumerate(dataset.records):
            self._by_id[record["image_id"]] = photo
            path = os.path.abspath(record["file_name"])
            self._by_absolute_path[path] = photo
            parts = _comparable_parts(path)
            for start in range(len(parts)):
                self._by_path_ending[parts[start:]].append(photo)
            self._by_name[_comparable_parts(dataset.photo_name(record))].append(photo)
        self.seen: set[int] = set()

    def by_id(self, image_id: int | str) -> int:
        """Find a photo by its id, for formats that have many entries for one photo.

        Args:
            image_id: as in the data set's records.

        Returns:
            The photo's position in the records.

        Raises:
            UserError: if no photo has that id.
        """
        if image_id not in self._by_id:
            raise self._not_found(image_id)
        photo = self._by_id[image_id]
        self.seen.add(photo)
        return photo

    def claim(self, name: str, path: str | None = None, digest: str | None = None) -> int:
        """Find a photo by its name, for formats that have one entry for each photo.

        Args:
            name: what the entry calls the photo.
            path: where the photo lay when it was detected on, if known. It is tried before `name`.
            digest: the `photo_digest` of the photo that was detected on, if known.

        Returns:
            The photo's position in the records.

        Raises:
            UserError: if no photo or several fit, if the photo was claimed before, or if `path` or `digest` is
                that of another photo of the same name.
        """
        photo = self._by_absolute_path.get(os.path.abspath(path)) if path else None
        if photo is None:
            photo = self._find_by_name(name)
            if path:
                self._require_same_file(path, photo)
        record = self._dataset.records[photo]
        if digest and is_checkable(record) and digest != photo_digest(record["file_name"]):
            raise UserError(
                f"{name} was another photo than the data set's {record['file_name']}; is this the right split? "
                "If the photo has been saved anew since, detect on it again"
            )
        if photo in self.seen:
            raise UserError(f"a second entry for {self._name(photo)}, here called {name!r}")
        self.seen.add(photo)
        return photo

    def _find_by_name(self, name: str) -> int:
        candidates = self._candidates(_comparable_parts(name))
        if not candidates:
            raise self._not_found(name)
        if len(candidates) > 1:
            spelled_exactly = [photo for photo in candidates if self._name(photo) == name]
            candidates = spelled_exactly or candidates
        if len(candidates) > 1:
            options = first_few([self._name(photo) for photo in candidates])
            raise UserError(f"{name!r} could be any of {options}; give the folder in the name")
        return candidates[0]

    def _candidates(self, parts: _PathParts) -> list[int]:
        """List the photos that fit a name, by the strictest rule under which any do."""
        if parts in self._by_name:
            return self._by_name[parts]
        if not parts:
            return []

        # The name may have fewer folders than the data set's has, or more.
        if parts in self._by_path_ending:
            return self._by_path_ending[parts]
        for start in range(1, len(parts)):
            if parts[start:] in self._by_name:
                return self._by_name[parts[start:]]

        # A name that is unique needs no folder, so its folders may be quite different ones.
        base_name = parts[-1]
        if base_name.startswith(_UNIQUE_NAME_PREFIXES) and (base_name,) in self._by_path_ending:
            return self._by_path_ending[(base_name,)]

        # V-COCO uses the names of COCO 2014. COCO 2017 renamed the photos but kept their ids.
        coco_name = _COCO_NAME.fullmatch(base_name)
        if self._dataset.protocol == "vcoco" and coco_name and int(coco_name[1]) in self._by_id:
            return [self._by_id[int(coco_name[1])]]
        return []

    def _require_same_file(self, path: str, photo: int) -> None:
        """Refuse a photo that only shares its name with the data set's, as when each split has its own 1.jpg."""
        record = self._dataset.records[photo]
        labelled_path = record["file_name"]
        if is_checkable(record) and os.path.isfile(path) and photo_digest(path) != photo_digest(labelled_path):
            raise UserError(f"{path} is not the same file as {labelled_path}; is this the right split?")

    def _name(self, photo: int) -> str:
        return self._dataset.photo_name(self._dataset.records[photo])

    def _not_found(self, name: object) -> UserError:
        return UserError(f"photo {name!r} is not in {self._dataset.files[0].name}; is this the right split?")


def is_checkable(record: Record) -> bool:
    """Say whether a `record`'s photo is here, and could be mistaken for another of its name.

    Those of COCO and HICO-DET could not, and their copies are often encoded anew.
    """
    name = _comparable_parts(record["file_name"])[-1]
    return not name.startswith(_UNIQUE_NAME_PREFIXES) and os.path.isfile(record["file_name"])


def _comparable_parts(path: str) -> _PathParts:
    """Split a path into its folders and its file name, in one letter case and one Unicode form."""
    text = unicodedata.normalize("NFC", name_as_text(path).strip()).casefold().replace("\\", "/")
    return tuple(part for part in text.split("/") if part not in ("", "."))
