"""The geometry of masks, which both recipes share. Nothing here is learnt.

- window.py: `Window`, a part of a photo seen at a small size.
- masks.py: small operations on masks and on maps of regions.
- outline.py: the centroid, boundary and peak points.
- skeleton.py: the medial axis, its complexity and its inscribed circles.
- ellipses.py: how ellipses are stored, and which pixels they hold.
- ellipse_fit.py: the paper's Algorithm 1, which covers a mask with ellipses.

Points are continuous (x, y), as in detectron2: pixel (0, 0) has its centre at (0.5, 0.5).
"""
