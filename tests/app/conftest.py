from types import SimpleNamespace

import pytest
from app_driver import serving, settle


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """One live app for all tests. They keep apart by their set-ups, questions and servers."""
    folder = tmp_path_factory.mktemp("app")
    with serving(folder) as address:
        yield SimpleNamespace(address=address, folder=folder)


@pytest.fixture
def tab(app, visit):
    """Open the live app, with some choices in the link."""
    return lambda query="": settle(visit(f"{app.address}/?{query}"))
