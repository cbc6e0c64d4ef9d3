"""The config keys, and loading a config.

defaults.py lists the keys, and loading.py merges a file and overrides into them, which typed_values.py reads.
trained_models.py says how a run's folder, its config and its checkpoints describe the model. ignored_keys.py refuses a
key that the chosen model would not read. package_files.py finds what ships with the package.
"""

from .defaults import CONFIG_REGISTRY, add_uniondet_config
from .loading import get_config, merge_config
from .package_files import CONFIG_DIR, get_config_file

__all__ = ["CONFIG_DIR", "CONFIG_REGISTRY", "add_uniondet_config", "get_config", "get_config_file", "merge_config"]
