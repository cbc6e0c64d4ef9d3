import pytest

from tests.data.samples import hico_name, save, vcoco_name
from uniondet_d2.data import get_records, get_vocabulary, load_dataset
from uniondet_d2.errors import UserError
from uniondet_d2.structures import Role


def ppdm(name, verb, category=2, target=1):
    """Two people and an object, whose id is text with a newline, as PPDM's own loader allows."""
    boxes = [{"bbox": [1, 1, 10, 20], "category_id": category_id} for category_id in (1, f"{category}\n", 1)]
    rows = [{"subject_id": 0, "object_id": target, "category_id": verb}]
    return [{"file_name": name, "annotations": boxes, "hoi_annotation": rows}]


def with_settings(folder, content, **settings):
    save(folder / "labels.json", content)
    return save(folder / "settings.json", {"annotation_file": "labels.json", **settings})


@pytest.mark.parametrize(
    ("order", "verb", "expected"),
    [
        ("vcoco_qpic", 0, ("hold", "obj")),
        ("vcoco_qpic", 7, ("hit", "obj")),
        ("vcoco_qpic", 9, ("eat", "instr")),
        ("vcoco_qpic", 28, ("snowboard", "instr")),
        ("VCOCO-PPDM", 0, ("surf", "instr")),
        ("vcoco_ppdm", 28, ("catch", "obj")),
    ],
)
def test_vcoco_verb_orders(tmp_path, order, verb, expected):
    dataset = load_dataset(with_settings(tmp_path, ppdm(vcoco_name(42), verb), verb_order=order, pixel_base=0))
    (record,) = dataset.records
    role = dataset.vocabulary.roles[record["interactions"][0]["role"]]
    assert (role.action, role.name) == expected
    assert record["image_id"] == 42 and record["file_name"] == str(tmp_path / "images/val2014" / vcoco_name(42))
    assert [box.get("actions_labelled") for box in record["annotations"]] == [True, None, False]


@pytest.mark.parametrize(("base", "box"), [(0, [1, 1, 11, 21]), (1, [0, 0, 10, 20]), ("continuous", [1, 1, 10, 20])])
def test_own_tables_and_pixel_bases(tmp_path, base, box):
    tables = {"verb_order": {"3": "pet"}, "objects": {"1": "person", "2": "goat"}}
    path = with_settings(tmp_path, ppdm("a.jpg", 3), pixel_base=base, image_root="pics", **tables)
    assert get_vocabulary(path).roles == (Role("pet", None, ("goat",)),)
    (record,) = get_records(path)
    assert record["annotations"][0]["bbox"] == box and record["file_name"] == str(tmp_path / "pics/a.jpg")


def test_hoia_is_known_by_its_file_name(tmp_path):
    dataset = load_dataset(save(tmp_path / "train_hoia.json", ppdm("a.png", 2)))
    (row,) = dataset.records[0]["interactions"]
    assert dataset.vocabulary.roles[row["role"]] == Role("call", None, ("mobile_phone",))


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (ppdm(vcoco_name(1), 0), {}, "does not say its verb order"),
        (ppdm(vcoco_name(1), 0), {"verb_order": "vcoco_ppdm"}, "does not say how it counts pixels"),
        (ppdm(hico_name(1), 77), {"verb_order": "hico"}, "does not say how it counts pixels"),
        (ppdm("a.jpg", 0), {"verb_order": "hoia"}, r"a.jpg, hoi_annotation\[0\]: unknown name: no verb has the id 0"),
        (ppdm("a.jpg", 1, target=3), {"verb_order": "hoia"}, "dangling index"),
        (ppdm("a.jpg", 1), {"verb_order": "hoia", "pixel_base": 2}, "pixel base must be"),
        (ppdm("a.jpg", 1), {"verbs": "hoia"}, 'unknown setting "verbs"'),
        (ppdm("a.jpg", 1), {"verb_order": ["pet"]}, "a table like"),
    ],
)
def test_what_cannot_be_known_is_asked_for(tmp_path, content, settings, cause):
    with pytest.raises(UserError, match=cause):
        get_records(with_settings(tmp_path, content, **settings))
