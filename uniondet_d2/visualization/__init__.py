"""Interactions for people to look at: as pictures, as text, and as a report on an evaluation.

- facts.py: which rows of a detections file are worth showing, and their wording.
- drawing.py: `draw_interactions` draws those on a photo, and text.py prints them.
- labels.py, label_placement.py: render a text label, and find a free place for it.
- samples.py: pictures of a data set's ground truth, for `uniondet check`.
- report/: the HTML page of `uniondet evaluate --report`.

Only the drawing is imported here, because the samples and the report also load the evaluation code.
"""

from .drawing import draw_interactions

__all__ = ["draw_interactions"]
