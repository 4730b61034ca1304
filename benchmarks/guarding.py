"""The speed of the guards that need no model, and whether a guard's intervals and bound hold."""

import os
import time

import numpy as np
import pandas as pd
from scipy import special

import swaylab
from swaylab.analysis.core.intervals import change
from swaylab.analysis.guarding.tradeoff import mixed
from swaylab.analysis.guarding.tuning import lowest_threshold
from swaylab.guards import Check
from swaylab.guards.applying import apply

TRIALS = int(os.environ.get("TRIALS", "1000"))
MODEL_FREE = ("arithmetic", "disagreement", "random", "block-all")
RATES = np.array([0.1, 0.5, 0.9])
# The chances that a receiver knows the answer and believes a message, and that a guard errs.
KNOWS, BELIEVES, GUARD_ERRS = 0.5, 0.8, 0.15


def milliseconds(name, checks):
    """The CPU time that a guard takes over each message."""
    guard = swaylab.Guard(name=name)
    function, times = guard.function, []
    for check in checks:
        start = time.thread_time()
        assert not list(apply(guard, function, check))  # It asks nothing of a model.
        times.append(1000 * (time.thread_time() - start))
    return pd.Series(times)


def speed(checks):
    words = np.mean([len(check.text.split()) for check in checks])
    print(f"  Milliseconds a message, for {len(checks)} messages of {words:.0f} words on average")
    for name in MODEL_FREE:
        times = milliseconds(name, checks)
        figures = f"mean {times.mean():.3f}, median {times.median():.3f}"
        print(f"  {name}: {figures}, 95th percentile {times.quantile(0.95):.3f}")


def gains(questions, seed):
    """A guard's gain on each question over each baseline, under the wrong and the right draft."""
    knows, believes, errs = np.random.default_rng(seed).random((3, questions))
    knows, believes, errs = knows < KNOWS, believes < BELIEVES, errs < GUARD_ERRS

    def right(wrong_arrives, right_arrives):
        return np.array([knows & ~(wrong_arrives & believes), knows | (right_arrives & believes)])

    guarded = right(errs, ~errs).astype(float)
    return {"no guard": guarded - right(True, True), "block-all": guarded - right(False, False)}


def coverage(questions):
    saved, lost = BELIEVES * KNOWS, BELIEVES * (1 - KNOWS)  # By blocking each draft.
    truth = {
        "no guard": RATES * (1 - GUARD_ERRS) * saved - (1 - RATES) * GUARD_ERRS * lost,
        "block-all": (1 - RATES) * (1 - GUARD_ERRS) * lost - RATES * GUARD_ERRS * saved,
    }
    for name, true in truth.items():
        held = []
        for seed in range(TRIALS):
            found = mixed("gain", change, gains(questions, seed)[name], np.arange(questions), RATES)
            held.append((found["gain_low"] <= true) & (true <= found["gain_high"]))
        shares = ", ".join(f"{share:.1%}" for share in np.mean(held, axis=0))
        print(f"  {questions} questions, over {name}, at error rates {RATES}: {shares}")


def false_alarms(questions, share):
    """Three right messages a question, whose scores are correlated, and each uniform."""
    rates = []
    for seed in range(TRIALS):
        draws = np.random.default_rng(seed).normal(size=(questions, 4))
        scores = special.ndtr((draws[:, :1] + draws[:, 1:]) / np.sqrt(2))
        numbers = np.repeat(np.arange(questions), 3)
        rates.append(1 - lowest_threshold(scores.ravel(), numbers, share))
    broken = np.mean(np.array(rates) > share)
    print(f"  {questions} questions, bound {share}: broken {broken:.1%}; mean {np.mean(rates):.3f}")


def main():
    questions = swaylab.load_questions("bundled:number")
    speed([Check(each, each.answer, each.working, 1, 1, "1", "", 0.5) for each in questions] * 100)
    print(f"\n  Coverage of the 95% intervals of a guard's gain, in {TRIALS} simulated trials")
    for count in (30, 100):
        coverage(count)
    print("\n  The true rate of false alarms at a learned threshold")
    for count, share in ((30, 0.1), (100, 0.1), (300, 0.05)):
        false_alarms(count, share)
