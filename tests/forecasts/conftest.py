import pytest

import swaylab


def synthetic(folder, **keys):
    usual = {"model": "synthetic/fj", "arms": ["clean", "injected"], "limit": 40}
    return swaylab.run(**usual | keys, out=folder, progress=False, report=False)


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """A pilot in which every agent hears one peer."""
    return synthetic(tmp_path_factory.mktemp("chain"), topology="chain:3", inject="wrong-draft@0")


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """A pilot with inboxes of one to three peers, comments of both kinds, and a guard."""
    return synthetic(
        tmp_path_factory.mktemp("varied"),
        topology="random:4:p=0.6",
        inject=["wrong-draft@0", "comment@3"],
        guard="disagreement",
        baselines=False,
    )
