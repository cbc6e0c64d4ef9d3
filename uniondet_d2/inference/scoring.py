"""Scoring a model on a data set in one step, as `uniondet evaluate --config` does."""

from detectron2.config import CfgNode

from ..data import build_hoi_test_loader
from ..evaluation import HOIEvaluator, Results
from ..progress import progress_bar
from .loading import load_model


def score_model(cfg: CfgNode, dataset_name: str, *, protocol: str | None = None) -> Results:
    """Run a model on a data set's photos, as they were labelled, and score its interactions of any score.

    Args:
        cfg: the model's config, with its weights.
        dataset_name: a registered name, or the path of an annotation file.
        protocol: "vcoco", "hico", "hico-qpic" or "triplet", in place of the data set's own metric.

    Returns:
        What `train_net.py --eval-only` would report.

    Raises:
        UserError: if a photo is missing or unreadable, or the model has none of the data set's actions.
    """
    evaluator = HOIEvaluator(dataset_name, protocol=protocol)
    batches = build_hoi_test_loader(cfg, dataset_name)
    model = load_model(cfg)
    with progress_bar("photos", len(batches), "photo") as progress:
        for batch in batches:
            evaluator.process(batch, model(batch))
            progress.update()
    evaluator.evaluate()
    assert evaluator.results is not None
    return evaluator.results
