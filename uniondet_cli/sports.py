"""`uniondet sports {train,evaluate,analyze}`. The work is done by `uniondet_d2.sports`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

_FOLDER_HELP = "a folder per sport, with or without train/ and test/ inside"
_MODEL_HELP = "a file from `uniondet sports train` (default: the shipped model)"
_DEFAULT_OUTPUT = Path("output", "sports")
# These repeat `uniondet_d2.sports.scene.RECIPES`, because importing that would make `--help` wait for torch.
_RECIPES = ("default", "paper")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the three subcommands, and their arguments, to the command's `parser`."""
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary, add_own_arguments, work in [
        ("train", "learn your own sports", _add_train_arguments, _train),
        ("evaluate", "score a model on photos that it was not trained on", _add_evaluate_arguments, _evaluate),
        (
            "analyze",
            "name a photo's sport, and draw its players' bodies, its objects and their interactions",
            _add_analyze_arguments,
            _analyze,
        ),
    ]:
        subcommand = subcommands.add_parser(name, help=summary, description=summary)
        add_own_arguments(subcommand)
        subcommand.add_argument("--overwrite", action="store_true", help="replace earlier results")
        subcommand.set_defaults(work=work)


def run(args: argparse.Namespace) -> None:
    """Run the subcommand that the parsed command line, `args`, names."""
    args.work(args)


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help=_FOLDER_HELP)
    parser.add_argument("--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--recipe", choices=_RECIPES, default="default", help="paper: the published method")
    parser.add_argument(
        "--train-per-class", type=int, metavar="N", help="default: all of train/, or three quarters if DIR is unsplit"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the choice of training photos")
    parser.add_argument("--all", action="store_true", help="train on every photo, holding none back for evaluation")


def _train(args: argparse.Namespace) -> None:
    """Train a classifier on the folder, and write it."""
    from uniondet_d2.outputs import claim_outputs
    from uniondet_d2.progress import print_lines
    from uniondet_d2.sports import train

    with claim_outputs([args.output], _input_files(args.folder), overwrite=args.overwrite):
        model = train(
            args.folder, recipe=args.recipe, train_per_class=args.train_per_class, seed=args.seed, hold_out=not args.all
        )
        model.save(args.output)
    print_lines(f"Learnt {', '.join(model.sports)} from {len(model.trained_on)} photos")
    if not args.all:
        print("Any other photos were held back for `uniondet sports evaluate`; --all trains on them too")
    print_lines(f"Wrote {args.output}")


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help=_FOLDER_HELP)
    parser.add_argument("--model", type=Path, help=_MODEL_HELP)
    parser.add_argument(
        "--json", type=Path, metavar="OUT", help="the figures, with a .png beside them (default: in output/sports)"
    )


def _evaluate(args: argparse.Namespace) -> None:
    """Score a classifier on the folder, print the figures, and write them with a picture of the confusion matrix."""
    from uniondet_d2.outputs import claim_outputs, unused_paths, write_json
    from uniondet_d2.progress import print_lines
    from uniondet_d2.sports import evaluate

    if args.json:
        json_file = args.json
        picture_file = args.json.parent / f"{args.json.stem}.confusion.png"
    else:
        stem = _DEFAULT_OUTPUT / args.folder.resolve().name
        json_file, picture_file = unused_paths(stem, [".json", ".confusion.png"])

    with claim_outputs([json_file, picture_file], _input_files(args.folder, args.model), overwrite=args.overwrite):
        result = evaluate(args.folder, args.model)
        print(result.format())
        result.save_picture(picture_file)
        write_json(json_file, result.to_record())
    print_lines(f"Wrote {json_file} and {picture_file}")


def _add_analyze_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, metavar="PHOTO")
    parser.add_argument("--model", type=Path, help=_MODEL_HELP)
    parser.add_argument(
        "--recipe", choices=_RECIPES, help="how bodies are analysed (default: as the model was trained)"
    )
    parser.add_argument("--max-players", type=int, metavar="N", help="the most players analysed (default: 6)")
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="for NAME.json and NAME.sheet.jpg (default: output/sports)"
    )


def _analyze(args: argparse.Namespace) -> None:
    """Analyse the photo, print a summary, and write its numbers and its sheet."""
    from uniondet_d2.outputs import claim_outputs, unused_paths, write_json, write_picture
    from uniondet_d2.progress import print_lines
    from uniondet_d2.sports import SportsAnalyzer
    from uniondet_d2.sports.scene import MAX_PLAYERS
    from uniondet_d2.visualization.text import describe_interactions

    endings = [".json", ".sheet.jpg"]
    if args.output:
        json_file, sheet_file = [args.output / (args.photo.stem + ending) for ending in endings]
    else:
        json_file, sheet_file = unused_paths(_DEFAULT_OUTPUT / args.photo.stem, endings)

    max_players = MAX_PLAYERS if args.max_players is None else args.max_players
    with claim_outputs([json_file, sheet_file], _input_files(args.photo, args.model), overwrite=args.overwrite):
        analyzer = SportsAnalyzer(args.model, recipe=args.recipe, max_players=max_players)
        analysis = analyzer(args.photo)
        print_lines(f"sport: {analysis.headline}")
        print_lines(f"players: {len(analysis.players)}")
        for line in describe_interactions(analysis.interactions):
            print_lines(line)
        write_picture(sheet_file, analysis.draw())
        write_json(json_file, {"file_name": str(args.photo), **analysis.to_record()})
    print_lines(f"Wrote {json_file} and {sheet_file}")


def _input_files(*paths: Path | None) -> Iterator[Path]:
    """Yield the files among `paths`, and the photos in the folders among them. None stands for an option not given."""
    from uniondet_d2.data.file_search import all_files
    from uniondet_d2.data.photos import is_photo

    for path in paths:
        if path is not None:
            yield from (file for file in all_files(path) if file == path or is_photo(file))
