"""The config keys, and loading a config."""

from .loading import CONFIG_DIR, add_uniondet_config, get_config

__all__ = ["CONFIG_DIR", "add_uniondet_config", "get_config"]
