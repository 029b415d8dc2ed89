import numpy as np
import pytest
from PIL import Image

from qrewrite.data.samples import ImageOptions, load_samples
from qrewrite.errors import DataError
from support import tiny
from support.metadata import metadata

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
RAW = ImageOptions(scale=1)


def read(folder, options=RAW, model=None, warn=lambda _: None):
    samples = load_samples(folder, model or tiny.doubler(1, 4, 6, 3), options, warn)
    return np.concatenate([sample.steps[0][0] for sample in samples])


@pytest.fixture
def folder(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    return tmp_path


def described(content):
    model = tiny.doubler(1, 4, 6, 3)
    model.metadata.append(("TFLITE_METADATA", content))
    return model


def test_scale_mean_std_and_order(folder):
    options = ImageOptions(1 / 255, (0.4, 0.5, 0.6), 0.25, "bgr")
    expected = (PIXELS[..., ::-1] / 255 - [0.4, 0.5, 0.6]) / 0.25
    np.testing.assert_allclose(read(folder, options)[0], expected, atol=1e-5)


def test_scaling_is_never_guessed(folder):
    with pytest.raises(DataError, match="--scale"):
        read(folder, None)


def test_metadata_gives_the_scaling_unless_the_user_does(folder):
    model = described(metadata([127.5], [127.5]))
    np.testing.assert_allclose(read(folder, None, model)[0], PIXELS / 127.5 - 1, atol=1e-6)
    warnings = []
    np.testing.assert_array_equal(read(folder, RAW, model, warnings.append)[0], PIXELS)
    assert "metadata says -1 to 1" in warnings[-1]


def test_damaged_metadata_says_nothing(folder):
    content = metadata([127.5], [127.5])
    for length in range(0, len(content) - 4, 3):
        with pytest.raises(DataError, match="--scale"):
            read(folder, None, described(content[:length]))


def test_exif_rotation_is_honoured(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(read(tmp_path)[0], PIXELS)


def test_every_kind_of_grey_picture_reads_alike(tmp_path):
    grey = Image.fromarray(PIXELS[..., 0])
    (tmp_path / "class").mkdir()
    for mode in "L", "LA", "P", "RGB", "RGBA":
        grey.convert(mode).save(tmp_path / "class" / f"{mode}.PNG")
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    (tmp_path / "Thumbs.db").write_text("stray")
    np.testing.assert_array_equal(read(tmp_path), [PIXELS[..., [0, 0, 0]]] * 6)


def test_pictures_take_the_shape_of_the_input(folder):
    assert read(folder, model=tiny.doubler(1, 9, 7, 1)).shape == (1, 9, 7, 1)
    planar = read(folder, model=tiny.doubler(1, 3, 4, 6))
    np.testing.assert_array_equal(planar[0], np.moveaxis(PIXELS, -1, 0))
    dynamic = tiny.doubler(1, 1, 1, 3, shape_signature=(-1, -1, -1, 3))
    np.testing.assert_array_equal(read(folder, model=dynamic)[0], PIXELS)


def test_a_broken_picture_is_skipped_by_name(folder):
    (folder / "b.jpg").write_text("<html>")
    warnings = []
    assert len(read(folder, warn=warnings.append)) == 1
    assert "b.jpg cannot be read" in warnings[0]


@pytest.mark.parametrize(
    ("options", "model", "message"),
    [
        (ImageOptions(mean=(1, 2)), None, "mean has 2 values"),
        (ImageOptions(std=0), None, "std cannot be 0"),
        (ImageOptions(1, order="yuv"), None, "rgb or bgr"),
        (RAW, tiny.dense(), "images need a model with one input of shape"),
    ],
)
def test_impossible_requests(folder, options, model, message):
    with pytest.raises(DataError, match=message):
        read(folder, options, model)
