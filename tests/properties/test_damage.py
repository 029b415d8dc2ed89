"""tests/fuzz/fuzz_apply.py does the same for as long as it is asked to."""

from collections import Counter

import numpy as np
import pytest

from qrewrite.tflite.writer import to_bytes
from support import tiny
from support.damage import damaged, fate
from support.examples import runner

SUBJECTS = {
    "dense": (tiny.dense, tiny.noise(4, 4)),
    "lstm": (tiny.lstm, tiny.noise(4, 6, 4)),
    "branches": (tiny.branches, {"x": tiny.noise(4, 4), "flag": np.arange(4) < 2}),
}


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_damaged_model_is_refused_or_comes_out_running(subject):
    make, data = SUBJECTS[subject]
    content, rng = to_bytes(make()), np.random.default_rng(0)
    fates = Counter(fate(runner(), damaged(content, rng), data=d) for d in [data, None] * 40)
    assert fates["unreadable"] and fates["runs"]
