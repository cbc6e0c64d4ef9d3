"""Labelling a folder of photos into a data set, in a run that shows its progress and resumes after a kill."""

import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson
import torch
from tqdm import tqdm

from ..config import get_config
from ..data import get_vocabulary, write_hoi_dataset
from ..data.catalog import dataset_files
from ..data.combining import merged_records
from ..data.photos import find_photos, read_photo
from ..data.records import Record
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
    """Write a model-labelled data set of some photos; see docs/own-data.md. The same call resumes a killed run.

    A data set is given by its registered name or by the path of its file.

    Args:
        inputs: photos, and folders to search recursively.
        output: the .json file to write.
        actions: typed actions, as `read_actions` takes them. Without any, the actions are those of the first data
            set among `vocabulary_of`, `labelled` and `layout`.
        vocabulary_of: a data set that serves only to name the actions.
        labelled: data sets with photos, on which to fit the linear probe.
        layout: data sets, with or without photos, on which to fit the layout prior. The default is `labelled`.
        siglip: a SigLIP model's name on the Hugging Face hub, or its folder.
        overrides: config keys and values in turn, applied to the default config, which gives the detector.
        overwrite: whether another run's output may be replaced. An input data set never is.

    Returns:
        The error message of each photo that could not be read and was left out.

    Raises:
        UserError: if nothing names the actions, there are no photos, the teacher cannot be built, or the output
            would replace something that must be kept.
    """
    if output.suffix.lower() != ".json":
        raise UserError(f"the output must be a .json file, not {output}")
    datasets = [name for name in (vocabulary_of, *labelled, *layout) if name]
    input_files = (file for name in datasets for file in dataset_files(name))
    # This protects only the inputs. The journal decides whether an earlier result may be replaced.
    check_outputs([output], input_files, overwrite=True)

    vocabulary = _choose_vocabulary(actions, datasets)
    cfg = get_config(overrides=overrides)
    photos = {_photo_key(path): path.absolute() for path in find_photos(inputs)}
    labelled_records = merged_records(labelled, vocabulary)
    layout_records = merged_records(layout, vocabulary)
    settings = {
        "actions": vocabulary.to_json(),
        "labels": _labels_digest(labelled_records, layout_records),
        "teacher": siglip,
        "options": list(overrides),
    }

    errors = []
    with Journal(output, settings, overwrite=overwrite) as journal:
        # The teacher is slow to build, and a resumed run may have nothing left for it to do.
        if any(key not in journal for key in photos):
            teacher = Teacher(cfg, vocabulary, siglip=siglip, labelled=labelled_records, layouts=layout_records)
            errors = _label_remaining(photos, teacher, journal)

        records = [
            orjson.loads(line) | {"image_id": number, "model_labelled": True}
            for number, line in enumerate(journal.values(photos), start=1)
        ]
        image_root = os.path.commonpath([path.parent for path in photos.values()])
        info = {"description": f"Model-labelled with {cfg.MODEL.UNIONDET.DETR.SOURCE} and {siglip}"}
        write_hoi_dataset(output, vocabulary, records, image_root=image_root, info=info)
        journal.finish()
    return errors


def _label_remaining(photos: Mapping[str, Path], teacher: Teacher, journal: Journal) -> list[str]:
    """Journal a record for each photo whose key is not there yet, and return the errors of the unreadable ones."""
    remaining = [key for key in photos if key not in journal]
    done_count = len(photos) - len(remaining)
    errors = []
    with journal.writer() as writer:
        for key in tqdm(remaining, desc="Labelling", total=len(photos), initial=done_count, unit="photo"):
            try:
                bgr = read_photo(photos[key])
            except UserError as error:
                errors.append(str(error))
                tqdm.write(f"skipped: {error}", sys.stderr)
                continue
            annotations, interactions = teacher(torch.from_numpy(bgr).permute(2, 0, 1))
            record = {
                "file_name": str(photos[key]),
                "height": bgr.shape[0],
                "width": bgr.shape[1],
                "annotations": annotations,
                "interactions": interactions,
            }
            writer.append(key, orjson.dumps(record))
    return errors


def _choose_vocabulary(actions: Sequence[str], datasets: Sequence[str]) -> Vocabulary:
    """The typed actions if there are any, and else those of the first data set."""
    if actions:
        return read_actions(actions)
    if not datasets:
        raise UserError('name the actions with --actions "ride: bicycle, horse", or a data set with --vocabulary')
    return get_vocabulary(datasets[0])


def _labels_digest(labelled: Sequence[Record], layouts: Sequence[Record]) -> str:
    """A hash of all that the teacher is fitted on, so that a run is not resumed after those labels have changed."""
    content = orjson.dumps({"labelled": labelled, "layouts": layouts}, option=orjson.OPT_SERIALIZE_NUMPY)
    return hashlib.sha256(content).hexdigest()


def _photo_key(path: Path) -> str:
    """A photo's key in the journal. It changes with the file, so that a resumed run labels an edited photo again."""
    return f"{os.path.abspath(path)!a} {file_version(path)}"
