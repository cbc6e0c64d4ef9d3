"""Human bodies: their key points, and the default recipe's network that finds them.

- key_points.py: the names of the 17 key points, and the paper's measure of their accuracy.
- head.py: `BodyHead`, which predicts a silhouette and votes for the key points.
- votes.py: how those votes become key points.
- people.py: reading labelled people from a COCO key-point file.
- training.py: training the head on them, which tools/train_sports_weights.py does for the shipped one.
"""
