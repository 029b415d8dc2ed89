"""Data as people really save it gives the same bytes as clean data."""

import numpy as np
import pytest
from PIL import Image

from qrewrite.data.samples import ImageOptions
from support.applying import applied
from support.examples import example, runner

GREYS = np.random.default_rng(0).integers(0, 256, (12, 1, 6, 5, 1), np.uint8)
PIXELS = np.repeat(GREYS, 3, -1)
CLEAN = PIXELS.astype(np.float32)


@pytest.fixture(scope="module")
def quantize():
    layer = "CONV_2D(x, random([4, 1, 1, 3]), random([4]), stride_h=1, stride_w=1)"
    model = example(layer, x="input([1, 6, 5, 3])").content
    return lambda data, **how: applied(runner(), model, data=data, **how).model


@pytest.fixture(scope="module")
def expected(quantize):
    return quantize({"x": CLEAN})


ARCHIVES = {
    "float64": lambda path: np.savez(path, x=CLEAN.astype(np.float64)),
    "uint8": lambda path: np.savez(path, x=PIXELS),
    "no batch dimension": lambda path: np.savez(path, x=CLEAN[:, 0]),
    "a lone arr_0": lambda path: np.savez(path, CLEAN),
    "compressed": lambda path: np.savez_compressed(path, x=CLEAN),
    "Fortran order": lambda path: np.savez(path, x=np.asfortranarray(CLEAN)),
    "pickled labels": lambda path: np.savez(path, x=CLEAN, labels=np.array([None] * 12)),
}


@pytest.mark.parametrize("save", ARCHIVES.values(), ids=ARCHIVES)
def test_archives(quantize, expected, tmp_path, save):
    save(tmp_path / "data.npz")
    assert quantize(tmp_path / "data.npz") == expected


def litter(folder):
    for name in "Thumbs.db", ".DS_Store", "._0.png", "._0.npy", "labels.csv":
        (folder / name).write_text("stray")
    np.save(folder / "labels.npy", np.arange(12))


def test_a_littered_folder_of_arrays(quantize, expected, tmp_path):
    for number, sample in enumerate(CLEAN):
        with (tmp_path / f"{number}.{'NPY' if number % 2 else 'npy'}").open("wb") as file:
            np.save(file, sample)
    litter(tmp_path)
    assert quantize(tmp_path) == expected
    assert quantize(sorted(tmp_path.glob("[0-9]*"), key=lambda path: int(path.stem))) == expected


def test_an_archive_among_plots(quantize, expected, tmp_path):
    np.savez(tmp_path / "data.npz", x=CLEAN)
    for name in "loss.png", "accuracy.png":
        Image.new("RGB", (9, 9)).save(tmp_path / name)
    assert quantize(tmp_path) == expected


@pytest.mark.parametrize("mode, suffix", [("RGB", "PNG"), ("L", "png"), ("RGBA", "Tif")])
def test_a_littered_folder_of_images(quantize, expected, tmp_path, mode, suffix):
    for number, [pixels] in enumerate(PIXELS):
        Image.fromarray(pixels).convert(mode).save(tmp_path / f"{number}.{suffix}")
    litter(tmp_path)
    assert quantize(tmp_path, images=ImageOptions(scale=1)) == expected
