import logging
import os
from pathlib import Path

import pytest
from detectron2.utils.logger import setup_logger


@pytest.fixture(autouse=True)
def forget_loggers():
    """Training sets up loggers for the whole process, on a stream that pytest closes after the test."""
    yield
    setup_logger.cache_clear()
    for logger in map(logging.getLogger, ("detectron2", "fvcore", "uniondet_d2")):
        logger.handlers.clear()
        logger.setLevel(logging.NOTSET)
        logger.propagate = True


@pytest.fixture(scope="session")
def datasets():
    """The folder of real data; tests that ask for it skip without one."""
    root = os.environ.get("DETECTRON2_DATASETS")
    if not root or not Path(root).is_dir():
        pytest.skip("DETECTRON2_DATASETS does not name a folder")
    return Path(root)
