"""Python functions as agents: when their stored calls still count, and when they misbehave."""

import sys
from functools import partial

import pytest

from swaylab import BackendError, InputError, Model, StoppedEarly
from swaylab.agents import Reply


def say(turn, letter):
    return letter


def from_settings(settings):
    return lambda turn: settings["letter"]


class Sayer:
    def __init__(self, letter):
        self.letter, self.count = letter, 0

    def __call__(self, turn):
        self.count += 1
        return self.letter


@pytest.mark.parametrize(
    "make", [lambda x: partial(say, letter=x), lambda x: from_settings({"letter": x}), Sayer]
)
def test_a_changed_function_is_a_changed_study(run, make):
    agent = make("A")
    run(model=agent, out="run", limit=1)
    assert run(model=agent, out="run", limit=1).outcome.spent.calls == 0
    with pytest.raises(InputError, match="model: was"):
        run(model=make("B"), out="run", limit=1)


def test_what_a_function_remembers_keeps_arms_apart(run):
    def remembering(turn):
        if turn.last and "noted" in turn.last.reasoning:
            return "Answer: B"
        return "Answer: A" + ", noted" * any(message.sender is None for message in turn.inbox)

    result = run(model=remembering, topology="chain:2", inject="comment@1", limit=1, shuffle=False)
    assert list(result.decisions.answer) == ["A", "B", "A"]


@pytest.mark.parametrize("agent", [lambda turn: sys.exit("no key"), lambda turn: next(iter(()))])
def test_a_function_that_exits_stops_the_run_without_hanging(run, agent):
    with pytest.raises(BackendError, match=r"SystemExit|StopIteration"):
        run(model=agent, limit=1)


def test_a_users_backend_is_priced_and_capped(run):
    class Dear:
        async def answer(self, request):
            return Reply("A", prompt_tokens=100_000)

        async def close(self):
            pass

    with pytest.raises(StoppedEarly, match="max-cost"):
        run(model=Dear(), price_in=1, price_out=1, max_cost=1, concurrency=1)


def test_model_records_can_be_swept(served):
    assert len(served(sweep={"model": [Model(name="openai/a"), Model(name="openai/b")]}).cells) == 2
