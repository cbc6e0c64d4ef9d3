"""The labeller: a model with SigLIP that writes what it sees in plain photos as a model-labelled data set.

- label.py: `label_photos`, the resumable job behind `uniondet label`.
- annotations.py: from the model's interactions to the annotations of a record.
"""
