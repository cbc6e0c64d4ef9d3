"""Scoring detections exactly as the benchmarks' own programs do."""

from .evaluator import HOIEvaluator, build_evaluator
from .results import Results

__all__ = ["HOIEvaluator", "Results", "build_evaluator"]
