"""Writing detections for the official programs of V-COCO and HICO-DET."""

from pathlib import Path

from ..errors import UserError
from ..outputs import OutputFile, StrPath
from .formats.mat_file import MAT_KIND
from .formats.matlab_cache import cache_files, write_matlab_cache
from .formats.recognition import MAT_SUFFIX, PICKLE_SUFFIXES
from .formats.vcoco_pickle import PICKLE_KIND, write_vcoco_pickle
from .protocols import HICO_PROTOCOLS
from .results import Results


def export_files(path: Path, protocol: str) -> list[OutputFile]:
    """List the files that `export_official` would write, so that a command can check them before it starts.

    Args:
        path: as for `export_official`.
        protocol: the name of the metric, which says whose official program is meant.

    Returns:
        The one pickle for V-COCO, or the 80 MAT-files for HICO-DET.

    Raises:
        UserError: if the protocol has no official program, or `path` is of the wrong kind for it.
    """
    suffix = path.suffix.lower()
    if protocol == "vcoco" and suffix in PICKLE_SUFFIXES:
        return [OutputFile(path, PICKLE_KIND)]
    if protocol in HICO_PROTOCOLS and suffix not in (*PICKLE_SUFFIXES, MAT_SUFFIX):
        return [OutputFile(file, MAT_KIND) for file in cache_files(path)]
    raise UserError("an export is a .pkl file for V-COCO or a folder for HICO-DET; other data sets have none")


def export_official(path: StrPath, results: Results) -> None:
    """Write scored detections as the data set's official program reads them, with 0-based inclusive boxes.

    Args:
        path: a .pkl file for V-COCO's vsrl_eval.py, or a folder for the MAT-files of HICO-DET's eval_one.m.
            Files that exist are replaced.
        results: from `score_file` or `HOIEvaluator.results`. They should cover all photos of the split, because
            the official programs always score the whole of it.

    Raises:
        UserError: if the results are of another data set or were cut at a threshold, or `path` is of the wrong kind.

    Example:
        With the real data, pass `load_dataset("hico_det_test")`. Here one photo stands in for it:

        >>> from uniondet_d2.data import load_dataset
        >>> from uniondet_d2.evaluation import score_file
        >>> from uniondet_d2.outputs import write_json
        >>> pairs = {"hoi": [18], "boxes_h": [[11, 11, 40, 70]], "boxes_o": [[6, 31, 90, 80]]}  # 18: ride bicycle
        >>> write_json("one_hico_photo.json", {"filenames": ["a.jpg"], "size": [[100, 80]], "annotation": [pairs]})
        >>> write_json("detections.jsonl", {"file_name": "a.jpg", "interactions": [{
        ...     "action": "ride", "object": "bicycle", "score": 0.9,
        ...     "person_box": [10, 10, 40, 70], "object_box": [5, 30, 90, 80],
        ... }]})
        >>> results = score_file("detections.jsonl", load_dataset("one_hico_photo.json"))
        >>> export_official("cache", results)
        >>> import os
        >>> sorted(os.listdir("cache"))  # doctest: +ELLIPSIS
        ['detections_01.mat', 'detections_02.mat', ..., 'detections_80.mat']
    """
    path = Path(path)
    export_files(path, results.protocol)  # Called for its check that the path suits the protocol.
    if results.threshold:
        raise UserError("detections that were cut at a threshold would give the official program too low an AP")
    if results.protocol == "vcoco":
        write_vcoco_pickle(path, results.dataset, results.detections)
    else:
        write_matlab_cache(path, results.dataset, results.detections)
