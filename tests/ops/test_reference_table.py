"""The entries, against a third party's table of kernels and their releases."""

import csv
import re
from functools import cache

import pytest

from support.entries import INTEGER_TYPES
from support.examples import builtin
from support.shared import SHARED, needs_shared

pytestmark = needs_shared

# The table has integer kernels for these, though no entry lowers them.
HANDLED_BY_RULES = {
    "QUANTIZE": "every lowering inserts it",
    "DEQUANTIZE": "every lowering inserts it",
    "VAR_HANDLE": "it holds no values",
    "DENSIFY": "its constant is written out in full",
}


@cache
def table():
    with (SHARED / "reference" / "operators.tsv").open() as file:
        *rows, _totals = csv.DictReader(file, delimiter="\t")
    return {row["operator"]: row for row in rows}


def test_every_row_has_an_entry():
    assert table().keys() - builtin().rules.ops.keys() == set()


@pytest.mark.parametrize(("precision", "column"), INTEGER_TYPES.items())
def test_entries_claim_exactly_the_kernels_that_exist(precision, column):
    rows = {kind: row for kind, row in table().items() if kind not in HANDLED_BY_RULES}
    claimed = {kind for kind in rows if precision in builtin().catalogue.precisions(kind)}
    assert claimed == {kind for kind, row in rows.items() if row[column] == "yes"}


def test_releases_are_the_runtimes():
    for kind, row in table().items():
        wanted = re.findall(r"(\d+)=(\S+)", row["min_runtime_by_version"])
        releases = builtin().rules.ops[kind].releases
        assert [releases[int(version) - 1] for version, _ in wanted] == [r for _, r in wanted], kind


@pytest.mark.parametrize(("precision", "column"), INTEGER_TYPES.items())
def test_micro_claims_only_kernels_that_exist(precision, column):
    claimed = builtin().rules.targets["micro"].supports[precision]
    assert [k for k in claimed if k in table() and table()[k][f"tflm_{column}"] != "yes"] == []
