"""Calls of a sweep of four topologies by every injection site, against its cells run separately."""

import tempfile

from harness import mock_server

import swaylab


def main():
    axes = {"topology": ["handoff:4", "chain:4", "star:4", "vote:4"], "inject.site": "every node"}
    with mock_server() as url, tempfile.TemporaryDirectory() as out:
        keys = {
            "model": "openai/mock",
            "base_url": url,
            "limit": 10,
            "progress": False,
            "report": False,
        }
        swept = swaylab.sweep(None, axes, f"{out}/all", inject="wrong-draft", **keys)
        cells = [
            swaylab.run(
                None,
                f"{out}/{at}",
                topology=cell["topology"],
                inject=f"wrong-draft@{cell['inject.site']}",
                **keys,
            )
            for at, cell in enumerate(swept.axes.values())
        ]
    calls, separate = swept.outcome.spent.calls, sum(cell.outcome.spent.calls for cell in cells)
    print(f"  {calls:,} calls against {separate:,}: {calls / separate:.2f}")
