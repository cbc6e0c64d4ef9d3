"""Outlines, skeletons and ellipses of masks."""
