import pytest

from support.command import furnish


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with the example in it."""
    home = tmp_path / "work"
    home.mkdir()
    furnish(home)
    monkeypatch.chdir(home)
    return home
