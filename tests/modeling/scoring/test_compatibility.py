from torch import tensor

from tests.modeling.samples import BALL, detected
from uniondet_d2 import Role, Vocabulary
from uniondet_d2.modeling.scoring.compatibility import Compatibility


def test_a_role_takes_only_other_real_detections_of_its_classes():
    roles = (Role("kick", objects=("ball",), optional=True), Role("hold"))
    compatibility = Compatibility(Vocabulary(("person", "ball"), ("kick", "hold"), roles))
    detections = detected([BALL] * 4, [1, 1, 0.5, 0], [0, 0, 1, 1])
    assert compatibility(detections, tensor([[1]]))[0, 0].tolist() == [
        [False, True],  # Another person.
        [False, False],  # The person itself.
        [True, True],  # A ball.
        [False, False],  # Padding.
        [True, False],  # No object.
    ]
