"""The one-pass model's scorer, which scorer.py puts together.

layout_prior.py predicts actions and objects from the classes and from the boxes' geometry (geometry.py). The
detector's features and the interaction head (union_evidence.py) then correct it, for the objects by role_refiner.py.
role_choice.py lets a role's candidates compete, and person_check.py judges the person's own box.
"""
