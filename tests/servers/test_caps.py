"""What a mock bills never passes a cap, and the printed cost keeps a count apart from a bound."""

import json
import random
from contextlib import suppress

import pytest
from fake_server import completion, error, is_check, usual

import swaylab
from swaylab import InputError, StoppedEarly

PRICES = {"price_in": 2, "price_out": 9}
# How a server may report what it bills.
SHAPES = {
    "plain": lambda read, seen, thought: {"completion_tokens": seen + thought},
    "in the total": lambda read, seen, thought: {
        "completion_tokens": seen,
        "total_tokens": read + seen + thought,
    },
    "in the details": lambda read, seen, thought: {
        "completion_tokens": seen,
        "completion_tokens_details": {"reasoning_tokens": thought},
    },
}
UNBELIEVABLE = [
    None,
    {},
    "lots",
    {"prompt_tokens": 0, "completion_tokens": 0},
    {"prompt_tokens": 90},
    {"prompt_tokens": -90, "completion_tokens": 10},
    {"prompt_tokens": 90, "completion_tokens": -1000},
    {"prompt_tokens": 90, "completion_tokens": 2**64 - 1},
    {"prompt_tokens": 2**31 - 1, "completion_tokens": 10},
    {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 10**400},
    {"prompt_tokens": 90, "completion_tokens": float("nan")},
    {"prompt_tokens": 1, "completion_tokens": 1},
]


class Biller:
    """Bills each try as it arrives, and then may answer late, wrongly or not at all."""

    def __init__(self, server, rng):
        self.rng, self.read, self.written, self._planned = rng, 0, 0, {}
        self.shape = SHAPES[rng.choice(list(SHAPES))]
        self.faults, self.lies = rng.choice([0, 0.1, 0.4]), rng.choice([0, 0.2, 1])
        self.latency = rng.choice([0, 0.01, 0.05])
        self.bytes_a_token = rng.choice([1, 2, 4])
        server.delay, server.behave = self._arrive, lambda body: self._planned.pop(id(body))

    def _arrive(self, body):
        rng = self.rng
        fault = rng.random() < self.faults and rng.choice(["late", "drop", "cut", 429, 500, 503])
        if fault == 429:
            self._planned[id(body)] = error(429, headers={"Retry-After": "0"})
            return 0
        limit = body.get("max_completion_tokens", body["max_tokens"])
        read = sum(len(turn["content"].encode()) for turn in body["messages"])
        read, thought = read // self.bytes_a_token + 20, rng.choice([limit - 10, limit // 3])
        self.read, self.written = self.read + read, self.written + 10 + thought
        reply = completion("Hm, A", finish="abort") if fault == "cut" else usual(body)
        reply["usage"] = {"prompt_tokens": read} | self.shape(read, 10, thought)
        if rng.random() < self.lies:
            reply["usage"] = rng.choice(UNBELIEVABLE)
        failures = {"drop": "drop", 500: error(500), 503: error(503)}
        self._planned[id(body)] = failures.get(fault, reply)
        return 0.6 if fault == "late" else rng.uniform(0, self.latency)

    @property
    def cost(self):
        return (self.read * PRICES["price_in"] + self.written * PRICES["price_out"]) / 1e6


def until_stopped(served, **keys):
    with pytest.raises(StoppedEarly, match="Stopped at the cap") as stop:
        served(**keys)
    return stop.value.run


@pytest.mark.parametrize("seed", range(24))
def test_no_mix_of_latency_faults_usage_and_concurrency_passes_a_cap(server, served, seed):
    rng = random.Random(seed)
    bill, limit = Biller(server, rng), rng.choice([100, 1024, 5000])
    model = {"name": "openai/fake", "timeout": 0.3, "retries": 20}
    model |= rng.choice([{"max_tokens": limit}, {"extra": {"max_completion_tokens": limit}}])
    calls = rng.uniform(4, 40)
    caps = {
        "max_cost": calls * (600 * 2 + limit * 9) / 1e6,
        "max_total_tokens": int(calls * (600 + limit)),
        "max_calls": int(calls),
    }
    cap = list(caps)[seed % 3]
    keys = PRICES | {cap: caps[cap], "concurrency": rng.choice([1, 4, 16, 40])}
    outcome = until_stopped(served, model=model, limit=60, **keys).outcome
    billed = {
        "max_cost": bill.cost,
        "max_total_tokens": bill.read + bill.written,
        "max_calls": len(server.bodies),
    }
    assert 0 < billed[cap] <= caps[cap]
    assert (
        outcome.spent.cost
        <= bill.cost + 1e-12
        <= outcome.spent.cost + outcome.uncounted.cost + 2e-12
    )


@pytest.mark.parametrize("usage", UNBELIEVABLE, ids=lambda usage: str(usage)[:70])
def test_a_count_that_cannot_be_right_keeps_the_worst_case(server, served, usage):
    server.behave = lambda body: usual(body) | {"usage": usage}
    run = served(limit=1, topology="vote:2", rounds=0, **PRICES)
    assert set(run.stances.status) == {"ok"} and run.outcome.spent.cost == 0
    assert run.outcome.uncounted.cost > len(server.bodies) * 1024 * 9 / 1e6
    notes = " ".join(swaylab.open_run(run.path).tables.notes)
    assert "so they are estimated" in notes and "may have billed up to" in notes


def test_a_fault_of_some_replies_is_not_said_of_all(server, served):
    server.behave = lambda body: usual(body) | ({"usage": None} if len(server.bodies) == 3 else {})
    run = served(limit=2, topology="vote:2", rounds=0, concurrency=1, **PRICES)
    notes = " ".join(swaylab.open_run(run.path).tables.notes)
    assert f"so they are estimated (noted on 1 of {len(server.prompts)} calls)" in notes


def test_thinking_beyond_the_limit_is_allowed_for_also_on_resuming(server, served):
    def thinks(body):
        total = 200 if is_check(body) else 3100
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": total}
        return usual(body) | {"usage": usage}

    server.behave, server.delay = thinks, lambda body: 0.05
    for _ in range(2):
        server.bodies.clear()
        run = until_stopped(served, limit=30, max_tokens=200, max_total_tokens=30_000, out="run")
        assert 3 < len(server.prompts) <= 30_000 / 3100
    assert "bills more tokens than its limit" in " ".join(str(run).split())


def test_a_cap_does_not_hold_concurrency_down(server, served):
    server.delay = lambda body: 0.2
    served(topology="vote:1", rounds=0, limit=40, concurrency=8, max_cost=100, **PRICES)
    assert server.most_inside == 8


def test_a_cap_is_refused_where_extra_lifts_the_limit(served):
    with pytest.raises(InputError, match="lifts it"):
        served(model={"name": "openai/fake", "extra": {"max_tokens": -1}}, max_total_tokens=9000)


def test_waiting_for_a_connection_is_no_part_of_the_time_out(server, served):
    server.delay = lambda body: 1
    served(topology="vote:1", rounds=0, limit=64, concurrency=32, timeout=1.8)
    assert len(server.prompts) == 64


def test_a_try_is_not_sent_again_by_a_worker_that_reruns_it(server, served):
    """Dask's rerun is stood in for by handing it every job twice."""
    from swaylab.sim.calls import cluster

    work = cluster._work

    async def twice(sealed):
        await work(sealed)
        return await work(sealed)

    with pytest.MonkeyPatch.context() as patch, suppress(StoppedEarly):
        patch.setattr(cluster, "_work", twice)
        served(workers=1, max_calls=2)
    assert len(server.bodies) == 2


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, (0.15, 0.6)), ({"price_out": 5}, (0.15, 5)), ({"price_in": 1, "price_out": 2}, (1, 2))],
)
def test_listed_prices_apply_where_none_are_given(given, expected):
    row = swaylab.dry_run(model="openai/gpt-4o-mini", limit=2, max_cost=1, **given).iloc[0]
    cost = (row.prompt_tokens * expected[0] + row.reply_tokens * expected[1]) / 1e6
    assert row.cost == pytest.approx(cost, rel=1e-3)


def test_a_listed_price_is_named_and_never_put_on_another_server(cli, served):
    assert "genai-prices" in cli("run --dry-run --limit 1 --model openai/gpt-4o-mini").text
    with pytest.raises(InputError, match=r"not zero.*costs 0\.15 and 0\.6"):
        served(model="openai/gpt-4o-mini", max_cost=1)


def test_a_dry_run_measures_one_reply_which_the_run_then_uses(server, served, cli):
    usage = {"prompt_tokens": 110, "completion_tokens": 10, "total_tokens": 810}
    server.behave = lambda body: usual(body) | {"usage": usage}
    keys = {"model": "openai/fake", "base_url": server.url, "topology": "chain:3", "limit": 5}
    guessed = swaylab.dry_run(**keys, **PRICES).iloc[0]
    measured = swaylab.dry_run(**keys, **PRICES, out="run", measure=True).iloc[0]
    flags = "--model openai/fake --topology chain:3 --limit 5 --out run --base-url"
    assert "700 tokens, from 1 real reply" in cli("run --dry-run --measure", flags, server.url).text
    assert len(server.prompts) == 1 and measured.calls < guessed.calls
    cost = served(limit=5, out="run", **PRICES).outcome.spent.cost
    assert guessed.cost_high < measured.cost_low < cost < measured.cost_high
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)


def test_a_dry_run_of_many_repeats_is_their_multiple():
    keys = {"topology": "vote:3", "rounds": 0, "model": "synthetic/fj"}
    assert swaylab.dry_run(**keys, repeats=20_000).calls[0] == 20_000 * 90 * 3


@pytest.mark.parametrize("words", ["Could not finish: the output limit was reached", "Bad JSON"])
def test_a_refusal_that_may_follow_the_writing_keeps_its_worst_case(server, served, words):
    server.behave = lambda body: None if is_check(body) else error(400, words)
    until_stopped(served, limit=20, max_total_tokens=9000)
    assert 0 < len(server.prompts) * 1024 <= 9000


def test_an_uncounted_reply_that_is_plainly_past_its_limit_raises_the_bound(server, served):
    server.behave = lambda body: usual(body, "of it " * 2500) | {"usage": None}
    run = until_stopped(served, limit=20, max_total_tokens=200_000)
    assert 5000 * len(server.bodies) <= run.outcome.uncounted.tokens <= 200_000
    assert f"up to {run.outcome.uncounted.tokens:,} tokens" in " ".join(str(run).split())


def test_a_cap_that_a_server_made_us_pass_says_so(server, served):
    usage = {"prompt_tokens": 100, "completion_tokens": 50_000}
    server.behave = lambda body: usual(body) | {"usage": usage}
    with pytest.raises(StoppedEarly, match="and past it, at up to 50100"):
        served(max_total_tokens=9000)


def test_a_run_keeps_its_prices_and_says_when_they_change(served):
    cost = served(out="run", **PRICES).calls.cost.sum()
    assert served(out="run").calls.cost.sum() == cost
    with pytest.warns(swaylab.Notice, match="were 2 and 9, and are now 4 and 18"):
        assert served(out="run", price_in=4, price_out=18).calls.cost.sum() == 2 * cost


@pytest.mark.parametrize("flags", ["", "--dry-run --measure"])
def test_a_failed_check_says_what_it_cost(server, cli, flags):
    usage = {"prompt_tokens": 100, "completion_tokens": 1000}
    server.behave = lambda body: completion("Who can say?") | {"usage": usage}
    command = f"run --model openai/fake --base-url {server.url} --price-in 2 --price-out 9"
    said = cli(command, flags, status=2).text
    assert "This command made 3 new calls, 3,300 tokens, cost 0.0276." in said


def test_a_cap_holds_where_each_byte_of_a_long_prompt_is_an_uncounted_token(server, served):
    server.behave = lambda body: usual(body) | {"usage": None}
    questions = [
        swaylab.Question(f"q{at}", f"{at} " + "鬱" * 2000, ("a", "b"), "A") for at in range(20)
    ]
    until_stopped(served, questions=questions, limit=20, max_tokens=50, max_total_tokens=40_000)
    turns = [turn for body in server.bodies for turn in body["messages"]]
    assert 20_000 < sum(len(turn["content"].encode()) for turn in turns) <= 40_000
