"""What a dry run found that a study would spend, in words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..pipelines.study.plan import Plan
from ..sim.study.grid import Grid

if TYPE_CHECKING:
    from ..sim.runs.estimate import Estimate


def estimate_sentences(grid: Grid, found: Estimate) -> list[str]:
    """What a dry run found, and what it assumed."""
    total = found.table.drop(columns="cell").sum(skipna=False)
    if math.isnan(total["cost"]):
        cost = "cost unknown: give --price-in and --price-out, per million tokens"
    elif total["cost"] == 0:
        cost = "no charge"
    else:
        cost = f"cost about {total['cost']:.3g}"
        if any(each.measured for each in found.typical.values()):  # Twice a guess bounds nothing.
            cost += (
                f" ({total['cost_low']:.3g} to {total['cost_high']:.3g} if replies are half or "
                "twice as long)"
            )
        cost += f", and up to {total['cost_at_most']:.4g} if every reply uses its whole limit"
    sentences = [
        f"About {total['calls']:,.0f} calls, {total['prompt_tokens']:,.0f} prompt tokens and "
        f"{total['reply_tokens']:,.0f} reply tokens; {cost}."
    ]
    if grid.study.probe:
        sentences.append(f"Of those calls, {total['probe_calls']:,.0f} are for probes.")
    sentences += _assumptions(grid, found)
    sentences.append(
        "Stored calls are not counted. Equal replies can make a run cheaper, asking again after "
        "unreadable replies can make it dearer, and a guard can do either."
    )
    if grid.study.sweep:
        sentences.append(
            f"Run separately, the cells would make {total['calls_separately']:,.0f} calls."
        )
    return sentences


def trial_sentence(plan: Plan) -> str:
    """What can be said of a pipeline's study without starting its program."""
    return (
        f"The program would be started {plan.trials:,} times, {len(plan.versions)} for each case. "
        "Its calls cannot be counted until it runs. To see what one case costs, run with "
        "--limit 1: the whole study then finds those calls stored."
    )


def _assumptions(grid: Grid, found: Estimate) -> list[str]:
    models = {model.identity: model for setup in grid.setups for model in setup.models}
    sentences = []
    for identity, typical in found.typical.items():
        model = models.get(identity)
        if model is None or model.kind != "openai":
            continue
        if typical.measured:
            replies = (
                "1 real reply" if typical.measured == 1 else f"{typical.measured} real replies"
            )
            sentences.append(
                f"A reply of {model.name} is taken as {typical.billed:,.0f} tokens, from {replies}."
            )
        else:
            sentences.append(
                f"A reply of {model.name} is guessed at {typical.billed:.0f} tokens, and a model "
                "that thinks writes many times that. --measure pays for one real reply."
            )
        if typical.out_of_tokens:
            sentences.append(
                f"{typical.out_of_tokens} of them reached the limit before any answer: raise "
                "--max-tokens, or lower --reasoning-effort."
            )
        if (prices := model.prices) and prices.source:
            sentences.append(
                f"Its prices are taken as {prices.prompt:g} and {prices.reply:g} US dollars a "
                f"million prompt and reply tokens ({prices.source})."
            )
    return sentences
