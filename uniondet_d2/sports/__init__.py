"""Body, object and sport analysis, after Arif et al. See docs/sports.md.

A photo passes through these files in turn:

- scene.py runs the detector, and detections.py tells the players and their objects from the rest.
- players.py analyses each body. The default recipe uses backbone.py and body/, and the paper recipe uses paper/.
  Both then measure the silhouette with shapes/.
- naming/ names the sport.
- analysis.py gathers the results, and sheet.py draws them.

`uniondet_d2` imports this package for its catalog entries, so the names below load on first use. Otherwise
every `import uniondet_d2` would wait for scikit-learn and scikit-image.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis import Analysis, SportsAnalyzer, analyze
    from .naming.classifier import SportClassifier
    from .naming.evaluation import evaluate
    from .naming.training import train
    from .shapes.ellipse_fit import fit_ellipses

__all__ = ["Analysis", "SportClassifier", "SportsAnalyzer", "analyze", "evaluate", "fit_ellipses", "train"]

_MODULE_OF_NAME = {
    "Analysis": "analysis",
    "SportClassifier": "naming.classifier",
    "SportsAnalyzer": "analysis",
    "analyze": "analysis",
    "evaluate": "naming.evaluation",
    "fit_ellipses": "shapes.ellipse_fit",
    "train": "naming.training",
}


def __getattr__(name: str) -> Any:
    """Import a public name's module when the name is first asked for."""
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF_NAME[name]}")
    return getattr(module, name)
