"""`uniondet train`: runs train_net.py, also where the package is installed without a checkout."""

import argparse
import importlib.util


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add detectron2's usual flags to the `parser`. They are spelt out so that `--help` need not import detectron2."""
    parser.add_argument("--config-file", metavar="FILE", help="a YAML file or a shipped config's name")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in OUTPUT_DIR")
    parser.add_argument("--eval-only", action="store_true", help="only evaluate MODEL.WEIGHTS on DATASETS.TEST")
    parser.add_argument("--num-gpus", type=int, default=1, help="GPUs on each machine")
    parser.add_argument("--num-machines", type=int, default=1)
    parser.add_argument("--machine-rank", type=int, default=0, help="this machine's number, from 0")
    parser.add_argument("--dist-url", default="auto", help="such as tcp://HOST:PORT; needed for several machines")
    parser.add_argument("opts", nargs=argparse.REMAINDER, metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> None:
    """Start the processes that the parsed `args` ask for."""
    from uniondet_d2.training import launch

    launch(_run_train_net, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))


def _run_train_net(args: argparse.Namespace) -> None:
    """Each process loads the script by its path. By its name, a user's own train_net.py might be found instead."""
    from uniondet_d2.config.package_files import TRAIN_NET

    spec = importlib.util.spec_from_file_location("train_net", TRAIN_NET)
    assert spec is not None and spec.loader is not None
    train_net = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(train_net)
    train_net.main(args)
