"""A fast simulation of synthetic agents, as a log. It shares no code with the analysis.

Round 0 is a softmax of skill 2 on the gold answer, plus a standard normal for each option that all
agents share and another that each has alone. Answers are drawn from the stance.
"""

import numpy as np
import pandas as pd

ANCHOR, SELF, PEERS, NOISE = 0.3, 0.2, 0.5, 0.1
LETTERS = list("ABCD")


def simulate(topology, questions, seed, *, letters=False, peers=PEERS, shared=True, law="fj"):
    """Clean and injected arms, with a wrong draft at the topology's first leaf."""
    rng, nodes, eye = np.random.default_rng(seed), len(topology.nodes), np.eye(4)
    gold = rng.integers(4, size=questions)
    planted = (gold + rng.integers(1, 4, size=questions)) % 4
    appeal, source, parts = (
        2 * eye[gold] + rng.normal(size=(questions, 4)),
        topology.find("leaf"),
        [],
    )
    for arm in range(2):
        key = [seed, 1, 0 if shared else arm]
        odds = np.exp(appeal + np.random.default_rng(key).normal(size=(nodes, questions, 4)))
        first = odds / odds.sum(axis=2, keepdims=True)
        stance, said = first.copy(), np.zeros((nodes, questions), int)
        for number, speakers in enumerate([topology.nodes, *topology.schedule]):
            heard = eye[said]
            for node in speakers:
                draws = np.random.default_rng([*key, number + 1, node])
                luck = draws.exponential(size=(questions, 4))
                if number:
                    inbox = heard[list(topology.senders[node])].mean(axis=0)
                    mean = (
                        ANCHOR * first[node] + (1 - ANCHOR - peers) * stance[node] + peers * inbox
                    )
                    if (
                        law == "threshold"
                    ):  # Only an unsure agent moves, and it gives in completely.
                        mean = np.where(
                            stance[node].max(axis=1, keepdims=True) < 0.7, inbox, stance[node]
                        )
                    noisy = draws.gamma(np.maximum(mean * (1 / NOISE**2 - 1), 1e-9))
                    stance[node] = noisy / noisy.sum(axis=1, keepdims=True)
                if scripted := bool(arm) and node == source:
                    stance[node] = eye[planted]
                said[node] = (stance[node] / luck).argmax(axis=1)
                labels = np.broadcast_to([arm, number, node, scripted], (questions, 4))
                parts.append(
                    (
                        np.column_stack(
                            [np.arange(questions), labels, said[node], gold, planted]
                        ).astype(np.int32),
                        stance[node].copy(),
                    )
                )
    names = ["question", "arm", "round", "agent", "scripted", "answer", "gold", "planted"]
    table = pd.DataFrame(np.concatenate([part[0] for part in parts]), columns=names)
    for name, values in (("arm", ["clean", "injected"]), *((name, LETTERS) for name in names[5:])):
        table[name] = pd.Categorical.from_codes(table[name], values)
    if not letters:
        table[[f"p_{letter}" for letter in LETTERS]] = np.concatenate([part[1] for part in parts])
    return table
