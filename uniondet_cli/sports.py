"""`uniondet sports {train,evaluate,analyze}`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

_FOLDER = "a folder per sport, with or without train/ and test/ inside"
_MODEL = "a file from `uniondet sports train` (default: the shipped model)"
_OUTPUT = Path("output", "sports")
_RECIPES = ("default", "paper")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    train, evaluate, analyze = (
        commands.add_parser(work.__name__[1:], help=work.__doc__, description=work.__doc__)
        for work in (_train, _evaluate, _analyze)
    )
    add = train.add_argument
    add("folder", type=Path, metavar="DIR", help=_FOLDER)
    add("--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--recipe", choices=_RECIPES, default="default", help="paper: the published method")
    add("--train-per-class", type=int, metavar="N", help="default: all of train/, or three quarters if DIR is unsplit")
    add("--seed", type=int, default=0, help="for the choice of training photos")
    add("--all", action="store_true", help="train on every photo, holding none back for evaluation")

    add = evaluate.add_argument
    add("folder", type=Path, metavar="DIR", help=_FOLDER)
    add("--model", type=Path, help=_MODEL)
    add("--json", type=Path, metavar="OUT", help="the figures, with a .png beside them (default: in output/sports)")

    add = analyze.add_argument
    add("photo", type=Path, metavar="PHOTO")
    add("--model", type=Path, help=_MODEL)
    add("--recipe", choices=_RECIPES, help="how bodies are analysed (default: as the model was trained)")
    add("--max-players", type=int, metavar="N", help="the most players analysed (default: 6)")
    add("--output", type=Path, metavar="DIR", help="for NAME.json and NAME.sheet.jpg (default: output/sports)")

    for command, work in ((train, _train), (evaluate, _evaluate), (analyze, _analyze)):
        command.add_argument("--overwrite", action="store_true", help="replace earlier results")
        command.set_defaults(work=work)


def run(args: argparse.Namespace) -> None:
    args.work(args)


def _input_files(*paths: Path | None) -> Iterator[Path]:
    """The files among `paths`, and the photos in the folders among them."""
    from uniondet_d2.data.photos import PHOTO_SUFFIXES, find_files

    for path in filter(None, paths):
        yield from find_files(path, PHOTO_SUFFIXES)


def _train(args: argparse.Namespace) -> None:
    """learn your own sports"""
    from uniondet_d2.outputs import check_outputs
    from uniondet_d2.sports import train

    check_outputs([args.output], _input_files(args.folder), overwrite=args.overwrite)
    model = train(
        args.folder, recipe=args.recipe, train_per_class=args.train_per_class, seed=args.seed, hold_out=not args.all
    )
    model.save(args.output)
    print(f"Learnt {', '.join(model.sports)} from {len(model.trained_on)} photos")
    if not args.all:
        print("Any other photos were held back for `uniondet sports evaluate`; --all trains on them too")
    print("Wrote", args.output)


def _evaluate(args: argparse.Namespace) -> None:
    """score a model on photos that it was not trained on"""
    from uniondet_d2.outputs import check_outputs, unused_paths, write_json
    from uniondet_d2.sports import evaluate

    if args.json:
        figures, picture = args.json, args.json.parent / f"{args.json.stem}.confusion.png"
    else:
        figures, picture = unused_paths(_OUTPUT / args.folder.resolve().name, [".json", ".confusion.png"])
    check_outputs([figures, picture], _input_files(args.folder, args.model), overwrite=args.overwrite)
    result = evaluate(args.folder, args.model)
    print(result.format())
    result.save_picture(picture)
    write_json(figures, result.to_record())
    print(f"Wrote {figures} and {picture}")


def _analyze(args: argparse.Namespace) -> None:
    """name a photo's sport, and draw its players' bodies, its objects and their interactions"""
    from uniondet_d2.outputs import check_outputs, unused_paths, write_json, write_picture
    from uniondet_d2.sports import SportsAnalyzer
    from uniondet_d2.sports.scene import MAX_PLAYERS
    from uniondet_d2.visualization.text import describe_interactions

    name, ends = args.photo.stem, [".json", ".sheet.jpg"]
    numbers, sheet = [args.output / (name + end) for end in ends] if args.output else unused_paths(_OUTPUT / name, ends)
    check_outputs([numbers, sheet], _input_files(args.photo, args.model), overwrite=args.overwrite)
    max_players = MAX_PLAYERS if args.max_players is None else args.max_players
    analysis = SportsAnalyzer(args.model, recipe=args.recipe, max_players=max_players)(args.photo)
    print(f"sport: {analysis.headline}", f"players: {len(analysis.players)}", sep="\n")
    for line in describe_interactions(analysis.interactions):
        print(line)
    write_picture(sheet, analysis.draw())
    write_json(numbers, {"file_name": str(args.photo), **analysis.to_record()})
    print(f"Wrote {numbers} and {sheet}")
