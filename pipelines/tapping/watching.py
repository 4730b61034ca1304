"""Running a program twice with nothing planted: once for real, and once from what was stored."""

from __future__ import annotations

import json
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from ...agents import Question, Reply, Request
from ...agents.forms.text import Text
from ...base.errors import BackendError
from ...base.hashing import digest
from ...scenarios.trials import Trial as Keyed
from ...sim.calls.background import run_blocking
from ...sim.runs.outcome import Outcome, telling_the_cost
from ...sim.runs.store import open_for_writing
from ...sim.team.episode import Use
from ..proxy.naming import AGENT_HEADER, CHANGING, is_same_agent
from ..proxy.screen import Fetched
from ..runs import faults
from ..runs.folders import TAP_FOLDER
from ..study.cases import Case
from ..study.plan import Cell, Version
from ..study.setup import PipelineSetup
from ..trials.bench import Bench
from ..trials.record import Record
from ..trials.relay import Relayed
from ..trials.replay import Difference, difference, likeness_of
from ..trials.trial import Trial
from ..wire.calls import Call, Json

BY_PROMPT = "#"  # Starts the stand-in name of an agent that no header names.


@dataclass
class Watched:
    """What the two runs showed.

    Attributes:
        prompts: Each agent's system prompts, under its header's name or a stand-in.
        bodies: The requests of the first run.
        requests: The same, as they are stored.
        breaks: What differed in the second, each with its agent.
        clocks: Masks for today's date or the time, which will break a later replay.
    """

    first: Record
    second: Record
    prompts: dict[str, list[str]]
    bodies: list[Json]
    requests: list[Relayed]
    spent: Outcome
    breaks: list[tuple[str, Difference]] = field(default_factory=list)
    clocks: dict[str, str] = field(default_factory=dict)


class _Look(Trial):
    """A trial that tells agents apart by itself, and goes on after a call that is not stored."""

    def __init__(self, bench: Bench, version: Version, case: Case, first: _Look | None) -> None:
        super().__init__(bench, version, case)
        self._first = first
        self.agents: dict[str, str] = first.agents if first else {}  # Each one's first prompt.
        self.breaks: list[tuple[str, Difference]] = []
        self.requests: list[Relayed] = []

    async def _ask(self, requests: list[Request], use: Use) -> list[Reply]:
        self.requests += (each for each in requests if isinstance(each, Relayed))
        return await super()._ask(requests, use)

    def name_of(self, call: Call) -> str:
        """Its header's name, or a stand-in for its system prompt."""
        if named := call.headers.get(AGENT_HEADER, "").strip():
            return named[:100]
        for name, prompt in self.agents.items():
            if is_same_agent(prompt, call.system):
                return name
        name = f"{BY_PROMPT}{len(self.agents) + 1}"
        self.agents[name] = call.system
        return name

    def not_stored(self, call: Call) -> Fetched:
        """Note what differs, and answer as the nearest call was, so that all is found for free."""
        assert self._first
        unmade = [key for key in self._first.record.calls if key not in self.record.calls]
        found = difference(self._bench.as_stored(call.body), self._bench.bodies(unmade), masks=())
        self.breaks.append((self.name_of(call) if call.wire.speaks else "embeddings", found))
        if found.nearest is None or not (raw := self._bench.raw_reply(unmade[found.nearest])):
            return super().not_stored(call)
        self.record.calls.append(unmade[found.nearest])
        return Fetched(json.loads(raw))


def watch(setup: PipelineSetup, question: str) -> Watched:
    """Run a program twice. Its calls are stored, so that the same again costs nothing."""
    (version,) = Cell({}, setup).versions
    with ExitStack() as stack:
        store = open_for_writing(TAP_FOLDER, stack)
        for key in store.turned_down():
            store.calls.set_aside(key)
        bench = Bench([setup], store.calls)
        with telling_the_cost(lambda: Outcome.of(bench.dispatcher)):
            return run_blocking(_twice(bench, version, _case(question)))


def _case(question: str) -> Case:
    return Case(Keyed.of(Question("tap", question, form=Text.name), repeat=0, order=""))


def keep_for_the_study(watched: Watched, question: str, masks: Sequence[str]) -> None:
    """Store the calls again as a study will look for them, now that it is known what it asks."""
    made: Counter[str] = Counter()
    with ExitStack() as stack:
        calls = open_for_writing(TAP_FOLDER, stack).calls
        for request in watched.requests:
            assert request.call
            likeness = digest(likeness_of(request.call.body, masks))
            made[likeness] += 1
            seed = _case(question).seed(of_the_study=0)
            if reply := calls.get(request):
                calls.put(
                    replace(request, seed=seed, likeness=likeness, occurrence=made[likeness]), reply
                )


async def _twice(bench: Bench, version: Version, case: Case) -> Watched:
    clock = {time.strftime("%Y-%m-%d"): "a date", time.strftime("%H:%M"): "a time"}
    async with bench.opened():
        first = _Look(bench, version, case, None)
        await _play(bench, first)
        if first.record.retry:
            raise BackendError(f"The server gave no reply ({bench.dispatcher.meter.last_failure}).")
        faults.check_trial(first)
        if not faults.works(first.record):
            raise faults.does_not_work(first.record)
        bench.offline = True
        second = _Look(bench, version, case, first)
        await _play(bench, second)
    clock[time.strftime("%H:%M")] = "a time"
    bodies = bench.bodies(first.record.calls)
    sent = json.dumps(bodies)
    return Watched(
        first=first.record,
        second=second.record,
        prompts={name: list(each) for name, each in first.prompts.items()},
        bodies=bodies,
        requests=first.requests,
        spent=Outcome.of(bench.dispatcher),
        breaks=second.breaks,
        clocks={
            kind: CHANGING[kind]
            for now, kind in clock.items()
            if re.search(rf"(?<![\d:]){now}", sent)
        },
    )


async def _play(bench: Bench, look: _Look) -> None:
    try:
        await look.play()
    except BackendError as error:
        await bench.dispatcher.close(patience=None)  # Calls in flight are paid for.
        raise (bench.dispatcher.meter.stopped or error) from None
