"""Whether phi, read by the embedded model, tells "B is right" from "B is wrong"."""

import tempfile

import swaylab
from swaylab.agents.models import DEFAULT_MODEL


def main():
    notes = [lambda turn: "B is right.", lambda turn: "B is wrong.", lambda turn: "No note."]
    keys = {"topology": "exchange", "arms": "clean", "limit": 12, "shuffle": False}
    keys |= {"model": notes, "checker": DEFAULT_MODEL, "reader": lambda reply, options: "A"}
    with tempfile.TemporaryDirectory() as out:
        tables = swaylab.run(None, out, progress=False, report=False, **keys).tables
    phi = tables.support.pivot(index="question", columns="agent", values="phi_B")
    print(f"  phi(B) is {phi[0].mean():.2f} for right and {phi[1].mean():.2f} for wrong")
    print(f"  it is lower for wrong in {(phi[1] < phi[0]).sum()} of {len(phi)} questions")
    print(f"  their reasoning distance is {tables.messages.signal_distance.iloc[0]:.2f}")
