"""The parsed built-in rules are kept between runs, and the cache can do no harm."""

import pytest

import qrewrite
from support.examples import example


@pytest.fixture
def quantized():
    content = example("FULLY_CONNECTED(input([1, 8]), random([4, 8]))").content
    return lambda: qrewrite.apply("builtin", content, verify=False).model


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, monkeypatch, quantized):
    expected = quantized()
    monkeypatch.setenv("QREWRITE_CACHE", str(tmp_path / "cache"))
    assert quantized() == expected
    [stored] = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:1000])
    assert quantized() == expected and stored.stat().st_size > 1000
    monkeypatch.setenv("QREWRITE_CACHE", str(stored / "under a file"))
    assert quantized() == expected
