"""Pictures and reports. Only the drawing is imported here, since the reports load much more."""

from .drawing import draw_interactions

__all__ = ["draw_interactions"]
