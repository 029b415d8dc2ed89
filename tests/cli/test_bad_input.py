"""A bad model or bad data gets one message and status 1, and an earlier output is kept."""

import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support import flat, tiny
from support.command import CALIBRATION, MODEL, qrewrite

pytestmark = pytest.mark.usefixtures("folder")

IMAGES = np.load(CALIBRATION)["image"][:12]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def refusal(*arguments):
    Path("out.tflite").write_bytes(b"an earlier result")
    before = set(Path().iterdir())
    result = qrewrite(*arguments)
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("error: ")
    assert result.err.count("error: ") == 1
    assert Path("out.tflite").read_bytes() == b"an earlier result"
    assert set(Path().iterdir()) == before
    return " ".join(result.err.split())


def apply(model, *flags):
    return "apply", "builtin", model, "-o", "out.tflite", *flags


def altered(change):
    model = flat.dense()
    change(model, model.subgraphs[0].operators[0], model.subgraphs[0].tensors)
    return flat.pack(model)


BAD_MODELS = {
    "is empty": b"",
    "cut short": MODEL.read_bytes()[:3000],
    "git lfs pull": LFS_POINTER,
    "an ONNX model": b"\x08\x07\x12\x07pytorch\x1a\x032.1",
    "a Keras HDF5 model": b"\x89HDF\r\n\x1a\n\0\0",
    "tensor 9": altered(lambda _, op, __: vars(op).update(inputs=[9, 1, 2])),
    "cycle": altered(lambda _, op, __: vars(op).update(inputs=[3, 1, 2])),
    "over 64 GiB": altered(lambda _, __, tensors: vars(tensors[0]).update(shape=[1 << 20] * 2)),
    "newer than": altered(lambda model, *_: vars(model.operatorCodes[0]).update(builtinCode=999)),
}


@pytest.mark.parametrize("cause", BAD_MODELS)
def test_an_unreadable_model(cause):
    Path("bad.tflite").write_bytes(BAD_MODELS[cause])
    assert cause in refusal(*apply("bad.tflite"))
    assert cause in refusal("show", "bad.tflite")


def test_a_saved_model_folder():
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    assert "saved model folder" in refusal(*apply("saved"))


def test_a_model_that_reads_well_but_cannot_run_is_not_passed_on():
    content = altered(lambda _, __, tensors: vars(tensors[1]).update(shape=[2, 2, 8]))
    Path("bad.tflite").write_bytes(content)
    assert "the input does not run" in refusal(*apply("bad.tflite"))


def test_a_model_that_kills_the_runtime():
    assert "SIGABRT" in refusal(*apply(tiny.save(tiny.aborting(), Path())))


def test_a_model_that_never_ends(monkeypatch):
    monkeypatch.setenv("QREWRITE_TIMEOUT", "1")
    np.save("two.npy", np.full((12, 1), 2))
    endless = tiny.save(tiny.loop(factor=1), Path(), "endless.tflite")
    assert "no answer for 1 seconds" in refusal(*apply(endless, "--data", "two.npy"))


def claiming(path, shape):
    """An archive whose directory and header promise what a compression bomb would deliver."""
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("image.npy", "w") as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
        archive.getinfo("image.npy").file_size = 1 << 50


BAD_DATA = {
    "no samples": lambda path: np.savez(path, image=IMAGES[:0]),
    "has NaN": lambda path: np.savez(path, image=IMAGES * np.nan),
    "pickled Python objects": lambda path: np.savez(path, image=np.array([{}, []], object)),
    "never loaded": lambda path: path.write_bytes(pickle.dumps(IMAGES)),
    "Is 'images' meant to be 'image'": lambda path: np.savez(path, images=IMAGES, x=IMAGES),
    "nothing for input 'image'": lambda path: np.savez(path, IMAGES, IMAGES),
    "holds text": lambda path: np.savez(path, image=IMAGES.astype(str)),
    "holds complex": lambda path: np.savez(path, image=IMAGES.astype(complex)),
    "cut short": lambda path: path.write_bytes(CALIBRATION.read_bytes()[:2000]),
    "git lfs pull": lambda path: path.write_bytes(LFS_POINTER),
    "not an .npz": lambda path: path.write_text("1,2,3\n"),
    "a pipe": os.mkfifo,
    "over the limit": lambda path: claiming(path, (1 << 30, *IMAGES.shape[1:])),
}


@pytest.mark.parametrize("cause", BAD_DATA)
def test_bad_data(cause):
    BAD_DATA[cause](Path("bad.npz"))
    assert cause in refusal(*apply("model.tflite", "--data", "bad.npz"))


def test_colour_channels_first():
    np.save("planar.npy", tiny.noise(12, 3, 5, 6))
    model = tiny.save(tiny.doubler(1, 5, 6, 3), Path(), "colour.tflite")
    assert "data is channels first" in refusal(*apply(model, "--data", "planar.npy"))
