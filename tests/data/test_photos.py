import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from uniondet_d2.data.photos import find_photos, photo_size, read_photo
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
