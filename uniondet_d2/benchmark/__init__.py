"""Timing the models beside their stock baselines, in one run and on the same photos."""
