"""The paper's classical stages, which need no trained weights. Section numbers are those of Arif et al.

- texture.py: the colour and texture features of each pixel.
- decomposition.py: the split of those features into background and salient parts.
- saliency.py: the saliency map, built on those two.
- silhouette.py: a player's mask, from saliency and skin tone.
- key_points.py: a player's key points, read off the ellipses.
- objects.py: an object's mask. The default recipe uses this stage too.
"""
