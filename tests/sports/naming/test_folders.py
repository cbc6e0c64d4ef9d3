import pytest

from uniondet_d2 import UserError
from uniondet_d2.sports.naming.folders import read_folder, split_examples


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def stems(examples):
    return [(sport, path.stem.lower()) for path, sport in examples]


@pytest.mark.parametrize(
    "names",
    [
        "ice_hockey/train/a.jpg ice_hockey/train/b.jpg ice_hockey/test/c.jpg polo/train/d.jpg polo/test/e.jpg",
        "train/ice_hockey/a.jpg train/ice_hockey/b.jpg val/ice_hockey/c.jpg train/polo/d.jpg val/polo/e.jpg",
        "Ice~Hockey/Train/a.PNG Ice~Hockey/Train/B.jpeg Ice~Hockey/TEST/c.png POLO/Training/d.JPG POLO/test/e.png "
        "POLO/silh/sil01.png POLO/cover.jpg POLO/test/Thumbs.db POLO/test/._e.png object_annotations/ball.mat "
        "README.txt poster.jpg __MACOSX/POLO/d.jpg .cache/x.jpg notes/todo.txt",
    ],
)
def test_every_arrangement_reads_the_same(tmp_path, names):
    found = read_folder(touch(tmp_path, *(name.replace("~", " ") for name in names.split())))
    assert stems(found.train) == [("ice_hockey", "a"), ("ice_hockey", "b"), ("polo", "d")]
    assert (stems(found.test), found.unsplit) == ([("ice_hockey", "c"), ("polo", "e")], [])


def test_masks_beside_unsplit_photos_are_no_photos(tmp_path):
    assert stems(read_folder(touch(tmp_path, "polo/a.jpg", "polo/Silh/a.png")).unsplit) == [("polo", "a")]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.jpg"], "no folder with photos"),
        (["polo/train/a.jpg", "golf/b.jpg"], "not for golf"),
        (["ice hockey/a.jpg", "Ice_Hockey/b.jpg"], "same name"),
        (["train/a.jpg", "test/b.jpg"], "no named sport"),
    ],
)
def test_a_faulty_arrangement_is_named(tmp_path, names, cause):
    with pytest.raises(UserError, match=cause):
        read_folder(touch(tmp_path, *names))


def test_splits_are_seeded_and_disjoint(tmp_path):
    examples = [(tmp_path / f"{sport}{index}", sport) for sport in "ab" for index in range(20)]
    train, test = split_examples(examples, 3)
    assert (len(train), len(test), set(train + test)) == (30, 10, set(examples))
    assert split_examples(examples, 3) == (train, test) != split_examples(examples, 4)
    assert list(map(len, split_examples(examples, 0, train_per_class=7, test_per_class=6))) == [14, 12]
