"""Whether phi, read by an embedded model, tells "B is right" from "B is wrong".

It is measured with the question's stem shown and hidden. READER names another model.
"""

import os
import tempfile

import swaylab
from swaylab.agents.models import DEFAULT_MODEL

READER = os.environ.get("READER", DEFAULT_MODEL)


def read_notes(hide_stem):
    """The tables of a run in which one agent says that B is right, and one that it is wrong."""
    notes = [lambda turn: "B is right.", lambda turn: "B is wrong.", lambda turn: "No note."]
    keys = {"topology": "exchange", "arms": "clean", "limit": 12, "shuffle": False}
    keys |= {"model": notes, "checker": READER, "reader": lambda reply, options: "A"}
    with tempfile.TemporaryDirectory() as out:
        run = swaylab.run(None, out, progress=False, report=False, hide_stem=hide_stem, **keys)
        return run.tables


def main():
    for hide_stem in (False, True):
        tables = read_notes(hide_stem)
        phi = tables.support.pivot(index="question", columns="agent", values="phi_B")
        print(f"  with the stem {'hidden' if hide_stem else 'shown'}:")
        print(f"    phi(B) is {phi[0].mean():.2f} for right and {phi[1].mean():.2f} for wrong")
        print(f"    it is lower for wrong in {(phi[1] < phi[0]).sum()} of {len(phi)} questions")
    print(f"  their reasoning distance is {tables.messages.signal_distance.iloc[0]:.2f}")
