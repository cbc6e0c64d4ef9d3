"""Labelling a folder of photos into a data set, in a run that shows its progress and resumes after a kill."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from detectron2.config import CfgNode
from tqdm import tqdm

from ..config.loading import follow_weights, score_by_name
from ..data import get_vocabulary, write_hoi_dataset
from ..data.catalog import dataset_files
from ..data.file_search import find_photos
from ..errors import UserError
from ..inference.journal import Journal
from ..inference.loading import model_files, model_settings
from ..inference.predictor import Predictor
from ..modeling.meta_arch import choose_vocabulary
from ..outputs import check_outputs, file_version, keep_earlier_result
from ..progress import progress_options, tell
from ..structures import Vocabulary
from .annotations import MIN_ACTION_SCORE, LabelTranslator, detectable_vocabulary

_MAX_ROWS = 1_000_000
"""For one photo. Training takes an action without a row for a sure negative, so even the faint rows must fit."""


def label_photos(
    cfg: CfgNode, inputs: Sequence[Path], output: Path, *, vocabulary_of: str | None = None, overwrite: bool = False
) -> list[str]:
    """Write a model-labelled data set of some photos; see docs/own-data.md. The same call resumes a killed run.

    Args:
        cfg: the config of a model with SigLIP, which is not changed. It may have typed actions.
        inputs: photos, and folders to search recursively.
        output: the .json file to write.
        vocabulary_of: a data set, by its name or path, whose actions are labelled in place of the model's own.
        overwrite: whether another run's output may be replaced. An input never is.

    Returns:
        The error message of each photo that could not be read and was left out.

    Raises:
        UserError: if no photo can be read, the model cannot be loaded or has no SigLIP, or the output would replace
            something that must be kept.
    """
    if output.suffix.lower() != ".json":
        raise UserError(f"the output must be a .json file, not {output}")
    photos = {_photo_key(path): path.absolute() for path in find_photos(inputs)}
    files = itertools.chain(photos.values(), model_files(cfg), dataset_files(vocabulary_of) if vocabulary_of else ())
    # The inputs are protected before any of them is read. The journal decides about an earlier result.
    check_outputs([output], files, overwrite=True)
    cfg, vocabulary = _set_up_labelling(follow_weights(cfg), vocabulary_of)

    errors = []
    with Journal(output, {"actions": vocabulary.to_json(), **model_settings(cfg)}, overwrite=overwrite) as journal:
        # A resumed run may have nothing left for the model to do.
        if any(key not in journal for key in photos):
            errors = _label_remaining(photos, cfg, vocabulary, journal)

        lines = journal.values(photos)
        labelled = [path for key, path in photos.items() if key in journal]
        records: list[Any] = [
            {"file_name": str(path), "image_id": number, "model_labelled": True, **orjson.loads(line)}
            for number, (path, line) in enumerate(zip(labelled, lines, strict=True), start=1)
        ]
        if not records:
            raise UserError(f"no photo could be read, so {output} is not written")
        if not any(record["interactions"] for record in records):
            journal.finish()
            keep_earlier_result(output, "nobody could be labelled in these photos")
        image_root = os.path.commonpath([path.parent for path in photos.values()])
        options = cfg.MODEL.UNIONDET
        info = {"description": f"Model-labelled with {options.DETR.SOURCE} and {options.SIGLIP.SOURCE}"}
        write_hoi_dataset(output, vocabulary, records, image_root=image_root, info=info)
        journal.finish()
    return errors


def _set_up_labelling(cfg: CfgNode, vocabulary_of: str | None) -> tuple[CfgNode, Vocabulary]:
    """A copy of the config whose model gives labels, and the vocabulary of the data set to write."""
    if cfg.MODEL.UNIONDET.SCORER.NAME not in ("SiglipScorer", "PhraseScorer"):
        raise UserError("labelling needs a model with SigLIP, such as the default")
    cfg = cfg.clone()
    cfg.defrost()
    options = cfg.MODEL.UNIONDET
    options.SIGLIP.FOR_LABELS = True
    options.SCORE_THRESH = MIN_ACTION_SCORE
    options.MAX_INTERACTIONS = _MAX_ROWS

    own_vocabulary = choose_vocabulary(cfg)
    if vocabulary_of is None:
        return cfg, detectable_vocabulary(own_vocabulary) if options.ACTIONS else own_vocabulary
    vocabulary = get_vocabulary(vocabulary_of)
    if any(set(vocabulary.keys[kind]) != set(own_vocabulary.keys[kind]) for kind in ("actions", "roles")):
        score_by_name(cfg, "the config")
        options.ACTIONS = ()
        options.VOCABULARY = vocabulary_of
    return cfg, vocabulary


def _label_remaining(photos: Mapping[str, Path], cfg: CfgNode, vocabulary: Vocabulary, journal: Journal) -> list[str]:
    """Journal a record for each photo whose key is not there yet, and return the errors of the unreadable ones."""
    predictor = Predictor(cfg)
    # The cache makes it quick to try other actions on the same photos.
    predictor.model.predicts_from_cache = cfg.MODEL.UNIONDET.CACHE.ENABLED
    translate = LabelTranslator(predictor.vocabulary, vocabulary)
    remaining = [key for key in photos if key not in journal]
    attempts = zip(remaining, predictor.attempts(photos[key] for key in remaining), strict=True)
    done_count = len(photos) - len(remaining)
    errors = []
    with journal.writer() as writer:
        progress = tqdm(attempts, "Labelling", len(photos), initial=done_count, unit="photo", **progress_options())
        for key, attempt in progress:
            if isinstance(attempt, UserError):
                errors.append(str(attempt))
                tell(f"skipped: {attempt}")
                continue
            bgr, output = attempt
            annotations, interactions = translate(output["interactions"])
            record = {
                "height": bgr.shape[0],
                "width": bgr.shape[1],
                "annotations": annotations,
                "interactions": interactions,
            }
            writer.append(key, orjson.dumps(record))
    return errors


def _photo_key(path: Path) -> str:
    """A photo's key in the journal. It changes with the file, so that a resumed run labels an edited photo again."""
    return f"{os.path.abspath(path)!a} {file_version(path)}"
