"""Every example in ops/ and rules/, against its file in snapshots/."""

from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from qrewrite.authoring.examples.checker import ExampleChecker
from qrewrite.authoring.examples.listing import cases
from qrewrite.authoring.examples.snapshots import SUFFIX, alike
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
    return ExampleChecker(builtin(), runner())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_example(case, bench, snapshot):
    trial = bench.run(case)
    assert not trial.problems, case.place
    assert trial.snapshot == snapshot(name=case.name, extension_class=OneFilePerCase)


def test_no_snapshot_is_stale():
    """Syrupy's own search for unused snapshots is off under xdist."""
    assert {path.name for path in SNAPSHOTS.glob("*")} <= {case.name + SUFFIX for case in CASES}


def test_every_rule_has_an_example_and_every_guard_a_near_miss():
    def lacks(rule, fires):
        return not any(example.fires == fires for example in rule.examples)

    rules = builtin().rules.rules
    assert [name for name, rule in rules.items() if lacks(rule, fires=True)] == []
    assert [name for name, rule in rules.items() if rule.when and lacks(rule, fires=False)] == []


def test_every_precision_that_an_entry_claims_has_an_example():
    program, untested = builtin(), []
    for kind, entry in program.rules.ops.items():
        claimed = program.catalogue.precisions(kind)
        tested = {
            precision
            for example in entry.examples
            if example.fires
            for precision in example.precisions or claimed
        }
        untested += [f"{kind} {precision}" for precision in claimed if precision not in tested]
    assert untested == []
