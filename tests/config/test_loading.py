import pytest
import yaml

from uniondet_d2 import UserError, get_config
from uniondet_d2.config import CONFIG_DIR


@pytest.mark.parametrize(
    "path", sorted(CONFIG_DIR.glob("*/*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_shipped_configs_load_by_name(path):
    assert get_config(f"{path.parent.name}/{path.stem}").MODEL.META_ARCHITECTURE == "UnionDet"


def test_overrides_as_people_type_them():
    cfg = get_config(None, ["SOLVER.BASE_LR", "1", "DATASETS.TRAIN", "my labels.json", "OUTPUT_DIR", "2024"])
    assert (cfg.SOLVER.BASE_LR, cfg.DATASETS.TRAIN, cfg.OUTPUT_DIR) == (1.0, ("my labels.json",), "2024")
    assert get_config(None, ["DATASETS.TEST", "()"]).DATASETS.TEST == ()


def test_a_users_file_may_extend_a_shipped_config(tmp_path):
    text = "\ufeff_BASE_: V-COCO/uniondet_R_50_FPN.yaml\r\n\r\nSOLVER:\r\n  BASE_LR: 1e-3\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    cfg = get_config(tmp_path / "mine.yaml")
    assert (cfg.SOLVER.BASE_LR, cfg.DATASETS.TEST) == (0.001, ("vcoco_test",))


def test_a_dumped_config_loads_again(tmp_path):
    (tmp_path / "config.yaml").write_text(get_config().dump())
    assert yaml.safe_load(get_config(tmp_path / "config.yaml").dump()) == yaml.safe_load(get_config().dump())


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("nothing.yaml", [], "no such config file"),
        (None, ["SOLVER.BASELR", "1"], "did you mean SOLVER.BASE_LR"),
        (None, ["SOLVER.MAX_ITER", "many"], "takes a value like"),
        (None, ["SOLVER.MAX_ITER"], "KEY VALUE pairs"),
    ],
)
def test_mistakes_get_one_line(name, overrides, message):
    with pytest.raises(UserError, match=message):
        get_config(name, overrides)


@pytest.mark.parametrize(
    "text", ["MODEL:\n  WEIGHT: x", "MODEL: [", "", "just words", "_BASE_: gone.yaml", "MODEL: 3", "OUTPUT_DIR:"]
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=r"bad\.yaml"):
        get_config(tmp_path / "bad.yaml")


def test_a_repeated_section_is_joined_and_a_repeated_key_is_named(tmp_path):
    file = tmp_path / "a.yaml"
    file.write_text(
        "MODEL:\n  UNIONDET: {SHORT_EDGE: 64}\nSEED: 3\nMODEL:\n  UNIONDET: {<<: {SIZE_STEP: 2}}\nSEED: 3\n"
    )
    options = get_config(file).MODEL.UNIONDET
    assert (options.SHORT_EDGE, options.SIZE_STEP) == (64, 2)
    file.write_text("SOLVER:\n  MAX_ITER: 1\nSOLVER:\n  MAX_ITER: 2\n")
    with pytest.raises(UserError, match="MAX_ITER is set to 1, and from line 3 on again to 2"):
        get_config(file)


@pytest.mark.parametrize("name", ["V-COCO/uniondet_detr_R_50", "V-COCO/uniondet_detr_R_50_siglip"])
def test_weights_without_settings_are_known_by_their_layers(name):
    expected = get_config(name)
    assert get_config(overrides={"MODEL.WEIGHTS": expected.MODEL.WEIGHTS}) == expected
