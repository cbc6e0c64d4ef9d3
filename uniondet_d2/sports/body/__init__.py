"""A player's silhouette and key points."""
