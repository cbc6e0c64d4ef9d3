import pytest

from uniondet_d2 import Role, UserError, Vocabulary
from uniondet_d2.data import HICO_VOCABULARY, VCOCO_VOCABULARY

SPORT = Vocabulary(
    ("Tennis Racket", "person", "ball", "café"),
    ("hit", "wave", "hold"),
    (Role("hit", "instr", ("tennis_racket",)), Role("hit", "obj", ("ball",), optional=True), Role("hold", "obj")),
)


@pytest.mark.parametrize("name", ["tennis racket", "TENNIS_RACKET", " tennis-racket\n"])
def test_spellings_are_one_class(name):
    assert SPORT.object_index(name) == 0


def test_decomposed_accents_are_the_same_name():
    assert SPORT.object_index("cafe\u0301") == 3


def test_tables():
    assert SPORT.person == 1
    assert SPORT.roles_of == [[0, 1], [], [2]]
    assert SPORT.allowed == [[True, False, True], [False, False, True], [False, True, True], [False, False, True]]


def test_role_lookup():
    assert SPORT.role_index("hit", "obj") == 1
    assert SPORT.role_index("hold") == 2
    assert SPORT.role_index("wave") == -1
    assert SPORT.role_index("hit", "agent") == -1
    with pytest.raises(UserError, match="needs a role: instr or obj"):
        SPORT.role_index("hit")


@pytest.mark.parametrize(
    ("objects", "message"), [(("person", "a b", "A_b"), "named twice"), (("ball",), 'must include "person"')]
)
def test_bad_names(objects, message):
    with pytest.raises(UserError, match=message):
        Vocabulary(objects, (), ())


@pytest.mark.parametrize("vocabulary", [SPORT, VCOCO_VOCABULARY, HICO_VOCABULARY])
def test_json_round_trip(vocabulary):
    assert Vocabulary.from_json(vocabulary.to_json()) == vocabulary
