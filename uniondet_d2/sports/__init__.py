"""Body, object and sport analysis, after Arif et al. See docs/sports.md.

`uniondet_d2` imports this package for its catalog entries, so the names below load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis import Analysis, SportsAnalyzer, analyze
    from .naming.classifier import SportClassifier
    from .naming.evaluation import evaluate
    from .naming.training import train
    from .shapes.ellipses import fit_ellipses

__all__ = ["Analysis", "SportClassifier", "SportsAnalyzer", "analyze", "evaluate", "fit_ellipses", "train"]

_MODULES = {
    "Analysis": "analysis",
    "SportClassifier": "naming.classifier",
    "SportsAnalyzer": "analysis",
    "analyze": "analysis",
    "evaluate": "naming.evaluation",
    "fit_ellipses": "shapes.ellipses",
    "train": "naming.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
