"""Interaction heads, which find regions with interactions on the detector's feature pyramid.

base.py has the contract and the registry. union.py is UnionDet's Union Branch, and points.py is the sports paper's
head. instance_actions.py is no interaction head: it classifies single detections for the scorers of both papers.
layers.py has the layers that they all share.
"""
