"""What one command has spent, and the most that its next try could add."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...agents import Model, Request
from ...agents.prices import listed_prices
from ...agents.requests import FREE, SLACK, Usage
from ...base.errors import InputError
from ..study.keys import Study

_TEMPLATE_TOKENS = 64  # What a chat template may add to a prompt.
_MARGIN = 4  # For a model that has passed its limit: how many times its longest reply to allow.


class Spend(NamedTuple):
    """Calls, tokens and cost. Embeddings count toward the last two alone."""

    calls: int = 0
    tokens: int = 0
    cost: float = 0.0

    def plus(self, other: Spend, times: int = 1) -> Spend:
        """This plus so many `times` another."""
        return Spend(
            self.calls + times * other.calls,
            self.tokens + times * other.tokens,
            self.cost + times * other.cost,
        )


class Hold(NamedTuple):
    """The worst case of one try that is in flight."""

    request: Request
    usage: Usage
    spend: Spend


@dataclass
class _Bounds:
    """What is known of the most that one model's tries are billed."""

    added_to_prompts: int
    longest_beyond_limit: int = 0


class Budget:
    """Holds back the most that each try could cost, and keeps that unless it learns the real bill.

    Attributes:
        spent: Tries that gave a reply or a count, with the tokens that were counted.
        uncounted: The worst case of the tries that may have been billed and gave no count that
            can be believed.
        held: The worst case of the tries in flight.
        tries: All that have ended, also those that a server turned away at no charge.
    """

    def __init__(self, study: Study, models: Mapping[str, Model]) -> None:
        self._models = models
        self._caps = {
            "--max-calls": study.max_calls,
            "--max-total-tokens": study.max_total_tokens,
            "--max-cost": study.max_cost,
        }
        self.caps_tokens = study.max_total_tokens is not None or study.max_cost is not None
        self.spent = self.uncounted = self.held = Spend()
        self.tries = 0
        self._bounds: dict[str, _Bounds] = {}
        for model in models.values():
            self.admit(model)

    def admit(self, model: Model) -> None:
        """Take in a model, unless the caps could not hold for it."""
        if self._caps["--max-cost"] is not None and model.cost(0, 0) is None:
            raise InputError(_needs_prices(model))
        if self.caps_tokens and model.limit_in_extra == 0:
            raise InputError(
                f"A cap needs a limit on each reply, and the extra of {model.name} lifts it. "
                "Give a positive number of tokens there."
            )
        added = _TEMPLATE_TOKENS + len(json.dumps(model.extra, default=str))
        self._bounds.setdefault(model.identity, _Bounds(added))

    def allow_no_calls(self) -> None:
        """Have the run stop at the first call that is not stored."""
        self._caps["--max-calls"] = 0

    def _price(self, request: Request, usage: Usage) -> Spend:
        calls = 0 if request.purpose == "embed" else 1
        return Spend(calls, sum(usage), self._models[request.model].cost(*usage) or 0)

    def worst_case(self, request: Request) -> Hold:
        """The most that one try could be billed. No token is shorter than a byte."""
        bounds = self._bounds[request.model]
        limit = self._models[request.model].longest_reply(request.max_tokens)
        reply = max(limit + SLACK if limit else 0, _MARGIN * bounds.longest_beyond_limit)
        usage = Usage(_size(request) + bounds.added_to_prompts, reply)
        return Hold(request, usage, self._price(request, usage))

    def obstacle(self, hold: Hold) -> str | None:
        """The cap that a try could pass if it went out now, in words."""
        committed = self.spent.plus(self.uncounted)._replace(calls=self.tries).plus(self.held)
        for (flag, cap), used, more in zip(self._caps.items(), committed, hold.spend, strict=True):
            if cap is None or used + more <= cap:
                continue
            reached = f"Stopped at the cap ({flag} {cap:.10g})"
            if used > cap and not self.held.calls:
                return (
                    f"{reached}, and past it, at up to {used:.6g}: a model went beyond the limit "
                    "on a reply that it was given."
                )
            if flag == "--max-calls":
                return f"{reached}."
            amount = f"cost {more:.3g}" if flag == "--max-cost" else f"use {more:,} tokens"
            return (
                f"{reached}: the next call could {amount}, "
                f"if its reply has {hold.usage.reply:,} tokens."
            )
        return None

    def hold_back(self, hold: Hold) -> None:
        """Count a try as in flight."""
        self.held = self.held.plus(hold.spend)

    def widen(self, hold: Hold, reply_tokens: int) -> Hold:
        """Replace a hold by one for a reply of at least so many tokens, and allow for more such."""
        self.learn(hold.request, Usage(0, reply_tokens))
        usage = Usage(hold.usage.prompt, max(hold.usage.reply, reply_tokens))
        wider = Hold(hold.request, usage, self._price(hold.request, usage))
        self.held = self.held.plus(hold.spend, times=-1).plus(wider.spend)
        return wider

    def settle(self, hold: Hold, usage: Usage | None, replied: bool) -> None:
        """End a try. `usage` is what it was billed, if that is known."""
        self.held = self.held.plus(hold.spend, times=-1)
        self.tries += hold.spend.calls
        if usage is None:
            self.uncounted = self.uncounted.plus(hold.spend._replace(calls=1))
        if replied or usage not in (None, FREE):
            self.spent = self.spent.plus(self._price(hold.request, usage or FREE))
        if usage and usage != FREE:
            self.learn(hold.request, usage)

    def learn(self, request: Request, usage: Usage) -> None:
        """Allow for a model that adds text to prompts, or thinks beyond its limit."""
        bounds = self._bounds[request.model]
        if usage.prompt > _size(request):
            bounds.added_to_prompts = max(bounds.added_to_prompts, usage.prompt)
        if usage.passes(self._models[request.model].longest_reply(request.max_tokens)):
            bounds.longest_beyond_limit = max(bounds.longest_beyond_limit, usage.reply)


def _size(request: Request) -> int:
    return len(f"{request.system}{request.prompt}".encode(errors="replace"))


def _needs_prices(model: Model) -> str:
    text = (
        f"A cap on cost needs the prices of {model.name}: an unknown price is not zero. Give "
        "--price-in and --price-out, per million tokens."
    )
    if listed := listed_prices(model.path, url=None):
        text += (
            f" From its maker, a model of that name costs {listed.prompt:g} and {listed.reply:g} "
            f"US dollars ({listed.source})."
        )
    return text
