"""The shipped model's scorer."""
