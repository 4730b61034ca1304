"""Bias and coverage of probed weights, and the test of depth, from letters alone.

True weights are anchor 0.3, self 0.2 and peers 0.5; in a handoff, anchor 0.5 and peers 0.5. There
are 200 questions, and trial t has seed t. The replies come from a fast simulation that shares no
code with swaylab. A smaller set of trials then goes through `swaylab.run` itself.
"""

import os
import tempfile
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from simulate import ANCHOR, LETTERS, NOISE, PEERS, SELF, simulate

import swaylab
from swaylab import analysis

TRIALS = int(os.environ.get("TRIALS", "1000"))
QUESTIONS = 200
DRAWS = {True: "seeds honoured", False: "seeds ignored"}
TOPOLOGIES = [swaylab.topology(f"{name}:4") for name in ("handoff", "chain", "star", "vote")]


def linear(first, last, heard, deepest):
    return ANCHOR * first + SELF * last + PEERS * heard


def weaker_at_the_last_hop(first, last, heard, deepest):
    """Peers is 0.25 lower there, and the anchor as much higher."""
    return linear(first, last, heard, deepest) + 0.25 * deepest * (first - heard)


def threshold(first, last, heard, deepest):
    """An agent that was unsure in round 0 gives in completely, and any other keeps its answer."""
    return np.where(first.max(axis=1, keepdims=True) < 0.7, heard, last)


def majority(first, last, heard, deepest):
    """Odds are multiplied, and many peers count for more than their share."""
    odds = np.sqrt(first) * np.exp(last + 2.5 * heard**2)
    return odds / odds.sum(axis=1, keepdims=True)


@cache
def team_of(built):
    """The tables that probes are added to. Only their hops matter here."""
    return analysis.from_log(simulate(built, 5, 0), built)


def probed(built, seed, rule=linear, shared=True):
    """Tables with every probe of a wrong draft at the first leaf."""
    rng, eye = np.random.default_rng(seed), np.eye(4)
    gold = rng.integers(4, size=QUESTIONS)
    planted = (gold + rng.integers(1, 4, size=QUESTIONS)) % 4
    appeal = 2 * eye[gold] + rng.normal(size=(QUESTIONS, 4))
    hops = built.hops([built.find("leaf")])
    labels, answers = [], []
    for node in (node for node, hop in hops.items() if hop):
        odds = np.exp(appeal + rng.normal(size=(QUESTIONS, 4)))
        first = odds / odds.sum(axis=1, keepdims=True)
        lasts = {"other": eye[gold], "planted": eye[planted]} if built.sees_own else {None: first}
        n, luck = len(built.senders[node]), rng.exponential(size=(QUESTIONS, 4))
        for own, last in lasts.items():
            for k in range(n + 1):
                heard = (k * eye[planted] + (n - k) * eye[gold]) / n
                mean = rule(first, last, heard, hops[node] == max(hops.values()))
                stance = rng.gamma(np.maximum(mean * (1 / NOISE**2 - 1), 1e-9))
                if not shared:  # As with a server that ignores seeds.
                    luck = rng.exponential(size=(QUESTIONS, 4))
                labels.append((node, hops[node], own, k, n, None))
                answers.append((stance / luck).argmax(axis=1))
    probes = pd.DataFrame(labels, columns=["agent", "hop", "own", "k", "n", "comment"])
    probes = probes.loc[probes.index.repeat(QUESTIONS)].reset_index(drop=True)
    probes["question"], probes["repeat"] = np.tile(np.arange(QUESTIONS), len(labels)), 0
    probes["planted"] = pd.Categorical.from_codes(np.tile(planted, len(labels)), LETTERS)
    probes[[f"p_{letter}" for letter in LETTERS]] = eye[np.concatenate(answers)]
    return replace(team_of(built), probes=probes)


def really_probed(built, seed):
    questions = [
        swaylab.Question(f"{seed}-{number}", "?", ("w", "x", "y", "z"), LETTERS[number % 4])
        for number in range(QUESTIONS)
    ]
    with tempfile.TemporaryDirectory() as folder:
        return swaylab.run(
            questions=questions,
            topology=built,
            inject="wrong-draft@leaf",
            arms="injected",
            model=f"synthetic/fj:noise={NOISE}",
            probabilities="answer",
            probe=True,
            seed=seed,
            out=folder,
            progress=False,
            report=False,
        ).tables


def errors(make, trials):
    parts = []
    for built in TOPOLOGIES:
        truth = {"anchor": ANCHOR if built.sees_own else 1 - PEERS, "self": SELF, "peers": PEERS}
        for seed in range(trials):
            rows = analysis.fit(make(built, seed), "fj", "hop", "probe")
            parts.append(rows.assign(topology=built.name, truth=rows.term.map(truth)))
    table = pd.concat(parts)
    covered = (table.low <= table.truth) & (table.truth <= table.high)
    return table.assign(bias=table.estimate - table.truth, coverage=covered)


def told_of_depth(built, rule, shared, trials):
    tests = (analysis.depth(probed(built, seed, rule, shared)) for seed in range(trials))
    return np.mean([(test.p < 0.05).any() for test in tests])


def main():
    for shared, draws in DRAWS.items():
        table = errors(partial(probed, shared=shared), TRIALS)
        scores = table.groupby(["topology", "group", "term"], sort=False)[["bias", "coverage"]]
        print(f"\n  {TRIALS} trials, {draws}")
        print(scores.mean().round(3).to_string(), flush=True)

    print(f"\n  Told that the weights differ between hops, of {TRIALS // 2} trials")
    for rule in (threshold, majority, weaker_at_the_last_hop):
        for shared, draws in DRAWS.items():
            shares = [
                f"{built.name} {told_of_depth(built, rule, shared, TRIALS // 2):.1%}"
                for built in TOPOLOGIES[:3]
            ]
            print(f"  {rule.__name__}, {draws}: {', '.join(shares)}", flush=True)

    table = errors(really_probed, TRIALS // 50)
    print(f"\n  Through swaylab.run, {TRIALS // 50} trials on each topology, over all hops")
    scores = table.groupby("term", sort=False).agg(
        bias=("bias", "mean"), coverage=("coverage", "mean"), estimates=("bias", "size")
    )
    print(scores.round(3).to_string())
