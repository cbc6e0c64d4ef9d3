"""The scorers that look at each person with SigLIP. modeling/appearance/ gives them its evidence.

- probe_scorer.py: `SiglipScorer`, the default, which is the learned scorer with a fitted probe for its actions.
- phrase_scorer.py: `PhraseScorer`, which scores typed actions and HICO-DET's without being trained on their photos.
- phrase_columns.py: the phrases that it scores in place of roles.
- caution.py: the claims that neither of them makes with confidence.
"""
