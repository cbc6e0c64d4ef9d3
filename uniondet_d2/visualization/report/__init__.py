"""One HTML file about an evaluation, which needs no network: AP by class, curves, and the worst mistakes.

- sections.py: `write_report`, and the text and tables of each section.
- charts.py: precision-recall curves as SVG.
- pictures.py: mistakes drawn on their photos.
- page.py: the style sheet, the script and the frame around the sections.
"""

from .page import REPORT_KIND
from .sections import write_report

__all__ = ["REPORT_KIND", "write_report"]
