"""Labelling a folder of photos into a data set, with progress and resumption."""

import hashlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import orjson
import torch
from tqdm import tqdm

from ..config import get_config
from ..data import get_vocabulary, write_hoi_dataset
from ..data.catalog import dataset_files
from ..data.loader import merged_records
from ..data.photos import find_photos, read_photo
from ..errors import UserError
from ..inference.journal import Journal
from ..inference.sources import file_version
from ..outputs import check_outputs
from ..structures import Vocabulary
from .actions import read_actions
from .siglip import DEFAULT_TEACHER
from .teacher import Teacher


def label_photos(
    inputs: Sequence[Path],
    output: Path,
    *,
    actions: Sequence[str] = (),
    vocabulary_of: str | None = None,
    labelled: Sequence[str] = (),
    layout: Sequence[str] = (),
    siglip: str = DEFAULT_TEACHER,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> list[str]:
    """Write a model-labelled data set to `output`, and return what was wrong with any photo that was skipped."""
    if output.suffix.lower() != ".json":
        raise UserError(f"the output must be a .json file, not {output}")
    datasets = [name for name in (vocabulary_of, *labelled, *layout) if name]
    # The journal decides whether an earlier result may be replaced.
    check_outputs([output], (file for name in datasets for file in dataset_files(name)), overwrite=True)
    vocabulary = _choose_vocabulary(actions, datasets)
    cfg = get_config(overrides=overrides)
    photos = {_photo_key(path): path.absolute() for path in find_photos(inputs)}
    sets = {"labelled": merged_records(labelled, vocabulary), "layouts": merged_records(layout, vocabulary)}
    fitted_on = hashlib.sha256(orjson.dumps(sets, option=orjson.OPT_SERIALIZE_NUMPY)).hexdigest()
    settings = {"actions": vocabulary.to_json(), "labels": fitted_on, "teacher": siglip, "options": list(overrides)}
    skipped = []
    with Journal(output, settings, overwrite=overwrite) as journal:
        waiting = [key for key in photos if key not in journal]
        if waiting:
            teacher = Teacher(cfg, vocabulary, siglip=siglip, **sets)
        with journal.writer() as writer:
            for key in tqdm(waiting, "Labelling", len(photos), initial=len(photos) - len(waiting), unit="photo"):
                try:
                    image = torch.from_numpy(read_photo(photos[key])).permute(2, 0, 1)
                except UserError as error:
                    skipped.append(str(error))
                    tqdm.write(f"skipped: {error}", sys.stderr)
                    continue
                annotations, interactions = teacher(image)
                record = {"file_name": str(photos[key]), "height": image.shape[1], "width": image.shape[2]}
                writer.append(key, orjson.dumps(record | {"annotations": annotations, "interactions": interactions}))
        records = [
            orjson.loads(line) | {"image_id": number, "model_labelled": True}
            for number, line in enumerate(journal.values(photos), start=1)
        ]
        root = os.path.commonpath([path.parent for path in photos.values()])
        info = {"description": f"Model-labelled with {cfg.MODEL.UNIONDET.DETR.SOURCE} and {siglip}"}
        write_hoi_dataset(output, vocabulary, records, image_root=root, info=info)
        journal.finish()
    return skipped


def _choose_vocabulary(actions: Sequence[str], datasets: Sequence[str]) -> Vocabulary:
    if actions:
        return read_actions(actions)
    if not datasets:
        raise UserError('name the actions with --actions "ride: bicycle, horse", or a data set with --vocabulary')
    return get_vocabulary(datasets[0])


def _photo_key(path: Path) -> str:
    """Changes with the file, so that a resumed run labels an edited photo again."""
    return f"{os.path.abspath(path)!a} {file_version(path)}"
