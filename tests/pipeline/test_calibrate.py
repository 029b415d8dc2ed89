import pytest

from qrewrite import DataError, RequestError, calibrate
from qrewrite.data import statistics_file
from qrewrite.tflite.reader import read
from support import tiny
from support.applying import applied
from support.examples import example, runner


@pytest.fixture(scope="module")
def built():
    """An LSTM with no intermediates and with float16 weights: `prepare` changes both."""
    return example(
        "FULLY_CONNECTED(lstm, DEQUANTIZE(halve(random([2, 3]))))",
        w="[DEQUANTIZE(halve(random([3, 4]))) for _ in indices(4)]",
        r="[random([3, 3]) for _ in w]",
        b="[random([3]) for _ in w]",
        lstm="UNIDIRECTIONAL_SEQUENCE_LSTM(input([1, 5, 4]), *w, *r, none, none, none, *b,"
        " random([3, 3]), none, variable([1, 3]), variable([1, 3]),"
        " fused_activation_function=TANH)",
    )


@pytest.fixture(scope="module")
def halves(built):
    return built.data["x"][:8], 1.5 * built.data["x"][8:]


@pytest.fixture(scope="module")
def in_one_run(built, halves):
    summary = applied(runner(), built.content, data=[*halves[0], *halves[1]], recipe="compat")
    assert not summary.departures
    return summary.model


def test_shards_merge_to_what_one_run_gives(built, halves, in_one_run, tmp_path):
    shards = [calibrate(built.content, tmp_path / f"{n}.json", data=halves[n]) for n in (0, 1)]
    assert [shard.samples for shard in shards] == [8, 8]
    first, second = (shard.path for shard in shards)
    for stats in ([first, second], [second, first]):
        assert applied(runner(), built.content, stats=stats, recipe="compat").model == in_one_run
    assert applied(runner(), built.content, stats=[first], recipe="compat").model != in_one_run
    assert not applied(runner(), built.content, stats=[first, second], recipe="int8").departures


def test_an_update_widens_a_file(built, halves, in_one_run, tmp_path):
    path = tmp_path / "stats.json"
    for half in reversed(halves):
        calibrate(built.content, path, data=half, update=True)
    assert statistics_file.load(path).samples == 16
    assert applied(runner(), built.content, stats=[path], recipe="compat").model == in_one_run


def test_an_update_widens_a_model_in_place(built, halves, in_one_run, tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(built.content)
    for half in reversed(halves):
        calibrate(path, path, data=half, update=True)
    assert applied(runner(), path, recipe="compat").model == in_one_run


def test_without_update_stored_ranges_are_replaced(tmp_path):
    model = tiny.doubler(1, 4)
    tiny.find(model, "x").range = statistics_file.Range(-9, 9)
    path, data = tiny.save(model, tmp_path), tiny.noise(4, 1, 4)
    calibrate(path, path, data=data)
    assert tiny.find(read(path), "x").range == (data.min(), data.max())


@pytest.mark.parametrize("name", ["stats.json", "ranges.tflite"])
def test_another_models_ranges_are_refused_and_kept(built, name, tmp_path):
    path = tmp_path / name
    calibrate(tiny.save(tiny.dense(), tmp_path), path, data=tiny.noise(4, 1, 4))
    before = path.read_bytes()
    with pytest.raises(DataError, match="measured on another model"):
        calibrate(built.content, path, data=built.data, update=True)
    assert path.read_bytes() == before


def test_statistics_never_take_the_models_place(tmp_path):
    path = tiny.save(tiny.dense(), tmp_path, "model.bin")
    with pytest.raises(RequestError, match="would be lost"):
        calibrate(path, path, data=tiny.noise(4, 1, 4))
