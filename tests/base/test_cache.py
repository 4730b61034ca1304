from pathlib import Path

import platformdirs
import pytest
from platformdirs.macos import MacOS

from swaylab.base.cache import cache_folder


@pytest.fixture(autouse=True)
def on_a_new_mac(tmp_path, monkeypatch):
    """A system whose own cache folder is not ~/.cache."""
    monkeypatch.setattr(platformdirs, "PlatformDirs", MacOS)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SWAYLAB_CACHE", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


def test_a_new_cache_goes_where_the_system_keeps_caches(tmp_path):
    assert cache_folder() == tmp_path / "Library/Caches/swaylab"


def test_the_cache_of_the_first_release_is_still_found(tmp_path, monkeypatch):
    for folder in (".cache/swaylab", "xdg/swaylab"):
        (tmp_path / folder).mkdir(parents=True)
    assert cache_folder() == tmp_path / ".cache/swaylab"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder() == tmp_path / "xdg/swaylab"


def test_the_variable_wins(tmp_path, monkeypatch):
    (tmp_path / ".cache/swaylab").mkdir(parents=True)
    monkeypatch.setenv("SWAYLAB_CACHE", "mine")
    assert cache_folder() == Path("mine")
