#!/usr/bin/env python
"""Train or evaluate: python train_net.py --config-file FILE [--eval-only] [--resume] [KEY VALUE ...]"""

import sys

from uniondet_cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
