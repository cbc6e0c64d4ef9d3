import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.docs import ROOT
from uniondet_d2.data.file_search import find_photos
from uniondet_d2.data.photos import photo_size, read_photo
from uniondet_d2.errors import UserError

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype=np.uint8))
ORANGE = Image.new("RGB", (8, 6), (200, 100, 20))


def test_a_plain_jpeg_equals_opencvs(tmp_path):
    NOISE.save(tmp_path / "a.jpg")
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), cv2.imread(str(tmp_path / "a.jpg")))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = tmp_path / f"a.{suffix}"
    NOISE.save(path, exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        assert np.array_equal(read_photo(path)[..., ::-1], ImageOps.exif_transpose(image))
    assert photo_size(path) == ((40, 24) if orientation >= 5 else (24, 40))
    stored = read_photo(path, ignore_exif=True).shape[:2]
    assert stored == photo_size(path, ignore_exif=True) == (photo_size(path) if suffix == "tif" else (24, 40))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_photo_with_damaged_exif_is_read(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    NOISE.save(path, exif=b"Exif\0\0nonsense")
    assert read_photo(path).shape == (24, 40, 3)


@pytest.mark.parametrize(
    ("name", "image", "bgr"),
    [
        ("grey.jpg", Image.new("L", (8, 6), 90), (90, 90, 90)),
        ("bits.png", Image.new("1", (8, 6), 1), (255, 255, 255)),
        ("grey16.png", Image.new("I;16", (8, 6), 90 * 257), (90, 90, 90)),
        ("grey16.tif", Image.new("I;16", (8, 6), 90 * 257), (90, 90, 90)),
        ("grey16.pgm", Image.new("I;16", (8, 6), 90 * 257), (90, 90, 90)),
        ("opaque.png", ORANGE.convert("RGBA"), (20, 100, 200)),
        ("clear.png", Image.new("RGBA", (8, 6), (255, 0, 0, 51)), (204, 204, 255)),
        ("clear-grey.png", Image.new("LA", (8, 6), (0, 0)), (255, 255, 255)),
        ("cmyk.jpg", ORANGE.convert("CMYK"), (20, 100, 200)),
        ("cmyk.tif", ORANGE.convert("CMYK"), (20, 100, 200)),
        ("palette.gif", ORANGE, (20, 100, 200)),
        ("été 照片.WEBP", ORANGE, (20, 100, 200)),
        ("dot.bmp", ORANGE.resize((1, 1)), (20, 100, 200)),
        ("panorama.png", ORANGE.resize((70_000, 2)), (20, 100, 200)),
    ],
)
def test_every_pixel_format_becomes_bgr(tmp_path, name, image, bgr):
    image.save(tmp_path / name)
    photo = read_photo(tmp_path / name)
    assert photo.dtype == np.uint8 and photo.flags.c_contiguous and photo.flags.writeable
    assert photo.shape == (*photo_size(tmp_path / name), 3) == (image.height, image.width, 3)
    assert np.abs(photo - np.array(bgr)).max() <= 2


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_colour_under_a_wrong_extension(tmp_path, suffix):
    pixels = np.full((2, 2, 3), np.array([20, 100, 200]) * 257, np.uint16)
    (tmp_path / "a.jpg").write_bytes(cv2.imencode(suffix, pixels)[1])
    assert read_photo(tmp_path / "a.jpg")[0, 0].tolist() == [20, 100, 200]


def test_50_megapixels(tmp_path):
    Image.new("L", (8660, 5774), 90).save(tmp_path / "a.jpg")
    photo = read_photo(tmp_path / "a.jpg")
    assert photo.shape == (5774, 8660, 3) and photo[-1, -1].tolist() == [90, 90, 90]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("edge", [12_300, 100_000])
@pytest.mark.parametrize("read", [read_photo, photo_size])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, edge, read):
    path = tmp_path / "a.png"
    ORANGE.save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", edge, edge) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(UserError, match="over the limit of 150 megapixels"):
        read(path)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "ppm"])
def test_damage_gives_one_line_that_names_the_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    NOISE.save(path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 40, 37):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=rf"^[^\n]*a\.{suffix} is not a readable photo[^\n]*$"):
            read_photo(path)


def test_what_is_no_photo(tmp_path):
    Image.new("F", (2, 2)).save(tmp_path / "depth.tif")
    for name, cause in [("missing.jpg", "No such file"), (".", "directory"), ("depth.tif", "floating-point")]:
        with pytest.raises(UserError, match=cause):
            read_photo(tmp_path / name)


def test_find_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [
        "in/b.JPG",
        "in/a/b.JPG",
        "in/._b.JPG",
        "in/.cache/c.jpg",
        "in/c.heic",
        "in/c.txt",
        "far/d.png",
        "raw",
    ]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("in/link").symlink_to("../far")
    Path("in/a/circle").symlink_to("..")
    found = find_photos(["raw", "in", "in/b.JPG"])
    assert [path.as_posix() for path in found] == ["in/a/b.JPG", "in/b.JPG", "in/c.heic", "in/link/d.png", "raw"]
    Path("empty").mkdir()
    for name, message in [("empty", "no photos in empty"), ("missing", "missing: no such file")]:
        with pytest.raises(UserError, match=message):
            find_photos([name])


def football(path, **options):
    photo_size(ROOT / "demo/football.jpg")  # This teaches Pillow the phones' formats.
    with Image.open(ROOT / "demo/football.jpg") as image:
        image.save(path, **options)
    return path


@pytest.mark.parametrize("suffix", ["HEIC", "avif"])
def test_a_phones_photo_is_read_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = football(tmp_path / f"a.{suffix}", exif=exif.tobytes(), quality=90)
    expected = np.rot90(read_photo(ROOT / "demo/football.jpg"), -1)
    assert photo_size(path) == expected.shape[:2]
    assert np.abs(read_photo(path) - expected.astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.jpg", "progressive.jpg", "a.png", "a.webp", "a.heic", "a.avif"])
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9])
def test_a_damaged_photo_is_named(tmp_path, name, kept):
    path = football(tmp_path / name, **({"progressive": True} if name.startswith("p") else {}))
    whole = path.read_bytes()
    start = whole[: int(kept * len(whole))]
    for damaged in (start, start.ljust(len(whole), b"\0")):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match=f"{name} is not a readable photo"):
            read_photo(path)


def test_a_jpeg_with_a_piece_missing_is_named(tmp_path):
    whole = football(tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole[:9000] + whole[12000:])
    with pytest.raises(UserError, match="damaged"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:-2],
        lambda data: data[:-2] + bytes(999),
        lambda data: data[:-2] + bytes(999) + data[-2:],
        lambda data: data + b"a motion photo's video" * 99,
        lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7", 1),
        lambda data: data.replace(b"\x11\x00\x3f\x00", b"\x11\x00\x00\x00", 1),
    ],
    ids=["no end", "no end, padded", "padded", "trailer", "stray bytes", "odd version", "odd scan header"],
)
def test_a_jpeg_that_is_only_odd_is_read_whole(tmp_path, change):
    whole = football(tmp_path / "a.jpg").read_bytes()
    assert change(whole) != whole
    (tmp_path / "b.jpg").write_bytes(change(whole))
    assert np.array_equal(read_photo(tmp_path / "b.jpg"), read_photo(tmp_path / "a.jpg"))


def test_a_raw_files_preview_does_not_pass_for_the_photo(tmp_path):
    NOISE.save(tmp_path / "a.dng", "TIFF")
    with pytest.raises(UserError, match="raw file"):
        read_photo(tmp_path / "a.dng")


def test_further_pages_are_named(tmp_path, capsys):
    NOISE.save(tmp_path / "a.tif", save_all=True, append_images=[NOISE])
    read_photo(tmp_path / "a.tif")
    assert "only the first is read" in capsys.readouterr().err
