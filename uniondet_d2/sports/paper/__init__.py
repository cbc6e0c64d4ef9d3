"""The paper's classical stages."""
