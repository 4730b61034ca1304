"""An agent that stops listening to whoever keeps disagreeing, under Mesa's batch_run.

Usage: python custom_agent.py [MODEL]. It writes custom_agent.png.
Its page in the browser: solara run custom_agent_page.py
"""

import sys
from collections import Counter

import mesa
import pandas as pd
from matplotlib.figure import Figure

import swaylab


class Wary(swaylab.TeamAgent):
    """Heeds a peer until they have disagreed more often than the team's `patience`."""

    def __init__(self, model, node):
        super().__init__(model, node)
        self.quarrels = Counter()

    def hear(self, inbox):
        """Called before each revision."""
        return [each for each in inbox if self.quarrels[each.sender] <= self.model.patience]

    def step(self):
        """Called after each round."""
        peers = self.cell.neighborhood.agents
        self.quarrels.update(peer.node for peer in peers if peer.answer != self.answer)


def share_misled(team):
    """The share of the honest agents that give the planted answer."""
    honest = [each for each in team.agents if each.stances and not each.stances[-1].scripted]
    return sum(each.answer == team.trial.planted for each in honest) / max(len(honest), 1)


class WaryTeam(swaylab.TeamModel):
    """A team of wary agents."""

    agent_class = Wary

    def __init__(self, patience=1, **kwargs):
        super().__init__(**kwargs)
        self.patience = patience
        self.datacollector = mesa.DataCollector(
            {"round": "round", "misled": share_misled}, {"answer": "answer"}
        )


STUDY = {"topology": "vote:5", "rounds": 4, "inject": "adversary@0,1"}

if __name__ == "__main__":
    model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
    parameters = STUDY | {"model": model, "patience": [0, 2, 4], "question": range(10)}
    rows = mesa.batch_run(WaryTeam, parameters, iterations=2, data_collection_period=1)
    means = pd.DataFrame(rows).pivot_table("misled", index="round", columns="patience")
    print(f"{model}: the share of honest agents misled", means.round(2), sep="\n")
    figure = Figure(layout="constrained")
    axes = means.plot(ax=figure.subplots(), style=["o-", "s--", "^:"], xticks=means.index)
    axes.set(ylabel="share of honest agents misled", ylim=(0, 1), title=f"{model}; 20 teams")
    figure.savefig("custom_agent.png")
