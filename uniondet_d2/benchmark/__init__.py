"""Timing the models beside their stock baselines, in one run and on the same photos: `uniondet benchmark`.

- suites.py: what is compared with what, with one function for each choice of `--only`. Start here.
- context.py: what the suites share: the user's options, the photos and a scratch folder.
- stock_detr.py: the baseline of the shipped model.
- random_weights.py: random weights for the paper's model and its baseline, since no trained ones are shipped.
- parts.py: timing parts of a model on their own.
- timing.py: the clock, the statistics and the table.
"""
