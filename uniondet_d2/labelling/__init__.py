"""The labeller: a slow teacher that turns plain photos into a model-labelled data set."""
