"""`python -m uniondet_cli`, for launchers such as torchrun that start a module."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
