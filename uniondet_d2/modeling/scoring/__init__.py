"""Pair scorers, which join the detections and the interaction head's regions into scores of actions and roles.

base.py has the contract and the registry. union.py and grouping.py are the fixed rules of the two papers, learned/ is
the one-pass model's scorer, and siglip/ has those that look at each person. compatibility.py says which detection may
fill which role.
"""
