"""Exceptions cross between processes, as in a `multiprocessing.Pool`."""

import pickle

import pytest

import qrewrite
from qrewrite.language.source import MistakeError, Position, SourceFile, UnknownNameError
from qrewrite.rewrite.checking.loading import load_program
from support.rewriting import write

PLACE = Position(SourceFile("rules.yaml", ["when: rnak"]), 0, 6)
PUBLIC = [getattr(qrewrite, name)("why") for name in qrewrite.__all__ if name.endswith("Error")]


def facts(error):
    return type(error), str(error), vars(error)


@pytest.mark.parametrize(
    "error",
    [*PUBLIC, MistakeError(PLACE, "why"), UnknownNameError(PLACE, "name", "rnak", ["rank"])],
    ids=lambda error: type(error).__name__,
)
def test_an_error_survives_pickling(error):
    assert facts(pickle.loads(pickle.dumps(error))) == facts(error)


def test_the_mistakes_of_a_rule_file_survive_pickling(tmp_path):
    with pytest.raises(qrewrite.RuleError) as caught:
        load_program(write(tmp_path, "rulez: []\nrecipez: []"))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy) == str(caught.value)
    assert [*map(facts, copy.mistakes)] == [*map(facts, caught.value.mistakes)]
