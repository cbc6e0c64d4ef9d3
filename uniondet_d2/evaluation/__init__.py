"""Scoring detections exactly as the benchmarks' own programs do."""

from .evaluator import HOIEvaluator, build_evaluator
from .results import Results
from .scoring import export_official, score_file

__all__ = ["HOIEvaluator", "Results", "build_evaluator", "export_official", "score_file"]
