"""Naming the sport that a photo shows.

- folders.py: reading a folder of photos for each sport, and splitting it.
- datasets.py: catalog entries for the public sets.
- copies.py: knowing a photo by its contents, which keeps training photos out of a test.
- learnt_features.py and paper_features.py: what each recipe measures in a photo.
- features.py: those measurements as named blocks, and how the blocks become one row.
- classifier.py: `SportClassifier`, which scores such a row and can answer "none of these".
- training.py and evaluation.py: `train` and `evaluate`.
- look_alikes.py: the everyday photos that the shipped classifier learns to turn away.

`uniondet_d2` imports datasets.py when it loads, so this file imports nothing.
"""
