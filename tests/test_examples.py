"""Every example in ops/ and rules/, against its file in snapshots/."""

from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from qrewrite.api.testing_bench import Bench
from qrewrite.api.testing_cases import cases
from qrewrite.api.testing_snapshots import SUFFIX, alike
from support.examples import builtin, runner

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
CASES = cases(builtin().rules)


class OneFilePerCase(SingleFileSnapshotExtension):
    """Named as `qrewrite test builtin --snapshots snapshots` names them."""

    file_extension = SUFFIX.lstrip(".")
    _write_mode = WriteMode.TEXT

    @classmethod
    def dirname(cls, *, test_location):
        return str(SNAPSHOTS)

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return index

    def matches(self, *, serialized_data, snapshot_data):
        return alike(snapshot_data, serialized_data)


@pytest.fixture(scope="module")
def bench():
    return Bench(builtin(), runner())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_example(case, bench, snapshot):
    trial = bench.run(case)
    assert not trial.problems, case.place
    assert trial.snapshot == snapshot(name=case.name, extension_class=OneFilePerCase)


def test_no_snapshot_is_stale():
    """Syrupy's own search for unused snapshots is off under xdist."""
    assert {path.name for path in SNAPSHOTS.glob("*")} <= {case.name + SUFFIX for case in CASES}
