"""Scoring detections exactly as the official programs of V-COCO and HICO-DET do, and on any other data set.

Detections come from a running model or from a file. Either way they become one table of arrays, which a protocol
turns into `Results`.

- evaluator.py: `HOIEvaluator`, the detectron2 `DatasetEvaluator` for a running model.
- scoring.py, export.py: `score_file` scores a file, and `export_official` writes one for the official programs.
- formats/: the readers and writers of those files.
- photos.py, names.py: from the names of photos, actions and objects to the data set's indices.
- triplets.py, people.py: the tables of interactions and of people; grouping.py groups their rows.
- matching.py, average_precision.py: the steps that all metrics share.
- protocols/: one file for each metric.
- results.py, mistakes.py: the scores, and the causes of the mistakes behind them.
"""

from .evaluator import HOIEvaluator, build_evaluator
from .export import export_official
from .results import Results
from .scoring import score_file

__all__ = ["HOIEvaluator", "Results", "build_evaluator", "export_official", "score_file"]
