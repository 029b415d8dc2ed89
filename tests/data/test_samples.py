import itertools
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from qrewrite.data import limits
from qrewrite.data.samples import load_samples
from qrewrite.errors import DataError
from support import tiny
from support.tiny import noise

IMAGES = noise(12, 1, 5, 6, 3)


def fed(data, model=None, warn=pytest.fail):
    """What the model is given, as one array for each input."""
    samples = load_samples(data, model or tiny.doubler(1, 5, 6, 3), warn=warn)
    steps = (step for sample in samples for step in sample.steps)
    return [np.stack(column) for column in zip(*steps, strict=True)]


def assert_clean(found):
    assert found[0].dtype == np.float32
    np.testing.assert_array_equal(found[0], IMAGES)


ARRAYS = {
    "clean": IMAGES,
    "float64": IMAGES.astype(np.float64),
    "no batch dimension": IMAGES[:, 0],
    "Fortran order": np.asfortranarray(IMAGES),
    "big-endian": IMAGES.astype(">f4"),
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_ordinary_arrays_are_as_good_as_clean_ones(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "unnamed.npz", array)
    np.savez_compressed(tmp_path / "named.npz", x=array)
    for data in [*tmp_path.iterdir(), str(tmp_path / "a.npy"), array, {"x": array}]:
        assert_clean(fed(data))


ITERABLES = {
    "list": lambda: list(IMAGES),
    "one-shot": lambda: iter(IMAGES[:, 0]),
    "representative dataset": lambda: lambda: ([image] for image in IMAGES),
    "dicts": lambda: ({"x": image} for image in IMAGES),
    "keyed": lambda: (("serving_default", {"x": image}) for image in IMAGES),
    "by signature": lambda: {"serving_default": ({"x": image} for image in IMAGES)},
    "by no signature": lambda: {None: [{"x": image} for image in IMAGES]},
    "batches": lambda: ([batch] for batch in np.split(IMAGES[:, 0], 3)),
    "nested lists": lambda: ([image.tolist()] for image in IMAGES),
}


@pytest.mark.parametrize("make", ITERABLES.values(), ids=ITERABLES)
def test_any_iterable_will_do(make):
    assert_clean(fed(make()))


def test_a_generator_may_reuse_its_buffer():
    def frames(buffer=np.empty_like(IMAGES[0])):  # noqa: B008
        for buffer[...] in IMAGES:
            yield buffer

    assert_clean(fed(frames))


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path):
    for number, image in enumerate(IMAGES):
        with (tmp_path / f"frame{number}.{'NPY' if number % 2 else 'npy'}").open("wb") as file:
            np.save(file, image[0] if number % 3 else image)
    for stray in "Thumbs.db", ".DS_Store", "._frame1.npy":
        (tmp_path / stray).write_text("not an array")
    assert_clean(fed(tmp_path))


def test_inputs_go_by_signature_name_tensor_name_or_graph_order():
    a, b = noise(10, 1, 4), noise(10, 1, 4, seed=2)
    for data in {"b": b, "a": a}, {"second:0": b, "first": a}, zip(a, b, strict=True):
        np.testing.assert_array_equal(fed(data, tiny.difference()), [a, b])


def test_a_missing_channel_axis_is_added():
    assert fed(noise(10, 5, 6), tiny.doubler(1, 5, 6, 1))[0].shape == (10, 1, 5, 6, 1)


def test_rows_fill_a_fixed_batch():
    warnings, rows = [], noise(43, 2)
    (found,) = fed(rows, tiny.doubler(4, 2), warnings.append)
    np.testing.assert_array_equal(found, rows[:40].reshape(10, 4, 2))
    assert warnings == ["the last 3 rows of the data do not fill a batch of 4"]


def test_whole_numbers_of_any_type_feed_an_integer_input():
    for dtype in np.int64, np.float64:
        assert fed(np.ones((10, 2), dtype), tiny.lookup())[0].dtype == np.int32


def test_a_quantized_input_takes_its_stored_values_too():
    stored = np.int8([[[127, 0, -127, 0]]] * 10)
    np.testing.assert_allclose(fed(stored, tiny.integer_dense())[0], stored / 127)


def test_labels_beside_the_inputs_are_ignored_aloud():
    warnings = []
    assert_clean(fed({"x": IMAGES, "labels": np.arange(12)}, warn=warnings.append))
    assert warnings == ["ignored 'labels' in the data: it feeds no input"]


def test_a_shared_name_feeds_the_signatures_that_it_fits():
    warnings = []
    samples = load_samples({"x": noise(10, 2)}, tiny.two_signatures(), warn=warnings.append)
    assert {sample.entry for sample in samples} == {1}
    assert "no samples for the signature 'double'" in warnings[0]


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (tiny.dense, [], "no samples"),
        (tiny.dense, np.empty((0, 4)), "no samples"),
        (tiny.dense, np.empty(0), "no samples"),
        (tiny.dense, np.full((3, 4), np.nan), "no sample can be used: sample 0 has NaN"),
        (tiny.dense, {"xx": noise(3, 4)}, "nothing for input 'x'.*Is 'xx' meant"),
        (tiny.dense, {}, "holds nothing"),
        (tiny.dense, noise(3, 5), r"shape \[3, 5\].*\[N, 1, 4\]"),
        (tiny.dense, np.full((3, 4), "a"), "holds text"),
        (tiny.dense, np.ones((3, 4), complex), "holds complex128"),
        (tiny.dense, {"x": [[1, 2], [3]]}, "not an array"),
        (tiny.dense, [(noise(4), 7)], "2 arrays.*no labels"),
        (tiny.dense, [("other", {"x": noise(4)})], "'other'.*'serving_default'"),
        (tiny.dense, 7, "type int"),
        (tiny.dense, "no/such/file.npz", "cannot read no/such/file.npz"),
        (tiny.lookup, np.full((3, 2), 0.5), "values such as 0.5"),
        (tiny.lookup, np.full((3, 2), 2**40), "values such as 1099511627776"),
        (tiny.difference, {"a": noise(3, 4)}, "nothing for input 'b'"),
        (tiny.difference, noise(3, 4), "one unnamed array"),
        (tiny.difference, {"a": noise(3, 4), "b": noise(2, 4)}, "3 samples.*2 samples"),
        (lambda: tiny.doubler(1, 5, 6, 3), noise(2, 3, 5, 6), "data is channels first"),
        (lambda: tiny.doubler(1, 3, 5, 6), noise(2, 1, 5, 6, 3), "model is channels first"),
    ],
)
def test_wrong_data_gets_its_cause(model, data, message):
    with pytest.raises(DataError, match=message):
        load_samples(data, model())


def test_wrong_files_get_their_cause(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}, []], object))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(IMAGES))
    (tmp_path / "nothing.npz").touch()
    (tmp_path / "folder").mkdir()
    causes = {
        "objects.npz": "pickled",
        "pickle.npy": "pickled",
        "nothing.npz": "is empty",
        "folder": "no samples",
    }
    for name, cause in causes.items():
        with pytest.raises(DataError, match=cause):
            fed(tmp_path / name)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_damaged_file_never_gives_another_exception(tmp_path, save):
    path, model = tmp_path / "data", tiny.dense()
    with path.open("wb") as file:
        save(file, noise(3, 4))
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        with pytest.raises(DataError):
            load_samples(path, model)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert len(load_samples(path, model))
        except DataError as error:
            assert str(error)


def numbers(samples):
    return [sample.number for sample in samples]


def test_two_fifths_are_held_out_whatever_the_order_of_classes():
    fit, held_out = load_samples(noise(100, 4), tiny.dense()).split()
    assert sorted(numbers(fit) + numbers(held_out)) == list(range(100))
    assert len(held_out) == 40
    assert {number % 5 for number in numbers(held_out)} == set(range(5))
    assert {number // 20 for number in numbers(held_out)} == set(range(5))


def test_a_tiny_set_serves_both_purposes():
    assert list(map(numbers, load_samples(noise(2, 4), tiny.dense()).split())) == [[0, 1]] * 2


def test_a_stream_is_cut_but_never_shuffled():
    samples = load_samples(noise(10, 1), tiny.running_sum())
    assert list(map(numbers, samples.split())) == [list(range(6)), [6, 7, 8, 9]]
    assert numbers(samples.take(3)) == [0, 1, 2]


def test_taking_covers_every_signature():
    data = {"double/x": noise(9, 4), "triple/x": noise(9, 2)}
    taken = load_samples(data, tiny.two_signatures()).take(2)
    assert [sample.entry for sample in taken] == [0, 0, 1, 1]


def test_the_data_is_never_all_in_memory(tmp_path):
    np.savez(tmp_path / "big.npz", np.ones((200, 25000), np.float32))
    model = tiny.doubler(1, 25000)
    tracemalloc.start()
    total = sum(sample.steps[0][0].nbytes for sample in load_samples(tmp_path / "big.npz", model))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < total / 10


def test_the_working_copy_goes_with_its_last_reader():
    part = load_samples(IMAGES, tiny.doubler(1, 5, 6, 3)).take(2)
    path = Path(part.spool.path)
    assert numbers(part) == numbers(part) != []
    del part
    assert not path.exists()


def test_a_folder_may_hold_a_file_for_each_input(tmp_path):
    a, b = noise(10, 1, 4), noise(10, 1, 4, seed=2)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    np.testing.assert_array_equal(fed(tmp_path, tiny.difference()), [a, b])


def test_a_stray_array_is_named_but_a_folder_of_misfits_is_refused(tmp_path):
    np.save(tmp_path / "data.npy", IMAGES)
    np.save(tmp_path / "labels.npy", np.arange(12))
    warnings = []
    assert_clean(fed(tmp_path, warn=warnings.append))
    assert [warning.count("labels.npy") for warning in warnings] == [1]
    np.save(tmp_path / "more.npy", np.arange(12))
    with pytest.raises(DataError, match=r"labels\.npy has shape"):
        fed(tmp_path)


def test_an_open_archive_of_objects_is_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}, []], object))
    with np.load(tmp_path / "objects.npz") as archive, pytest.raises(DataError, match="Object"):
        fed(archive)


@pytest.mark.parametrize("limit", ["MAX_RUNS", "MAX_DATA_BYTES"])
def test_an_endless_generator_is_stopped(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(DataError, match=r"over the limit.*repeats forever"):
        load_samples(itertools.repeat(noise(4)), tiny.dense())


def test_a_sample_too_large_for_memory_is_refused_unread(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 100)
    np.save(tmp_path / "a.npy", IMAGES)
    with pytest.raises(DataError, match="a sample over the limit"):
        fed(tmp_path / "a.npy")
