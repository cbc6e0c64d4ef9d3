"""The instance detectors, which find people and objects. base.py has the contract for a detector of your own."""
