"""Saying why a program cannot be tested, with its own words."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence

from ...base.errors import SetupError, first_few, suggest
from ..proxy.naming import excerpt, is_same_agent
from ..study.setup import TOOL, PipelineSetup
from ..trials.record import Record
from ..trials.trial import Trial

_LINES_OF_STDERR = 15
_OF_A_SERVER = re.compile(r"connect|api.?key|authenticat|urlopen|http", re.I)
_BYPASS = (
    "swaylab sets OPENAI_BASE_URL and OPENAI_API_BASE to its proxy. Remove any base_url in the "
    "program, and any cache of replies; or pass the proxy's address in as {base_url}."
)


def with_stderr(problem: str, record: Record) -> SetupError:
    """An error that ends in what the program last wrote to stderr."""
    lines = [line[:300] for line in record.errors.splitlines()[-_LINES_OF_STDERR:]]
    if not lines:
        return SetupError(f"{problem} It wrote nothing to stderr.")
    return SetupError(f"{problem} Its stderr ends:\n{textwrap.indent(chr(10).join(lines), '  | ')}")


def works(record: Record) -> bool:
    """Whether a trial shows that the program runs, and goes through the proxy."""
    return not record.fault and bool(record.steps)


def does_not_work(record: Record, on: str = "") -> SetupError:
    """The error for a program of which no trial `works`. `on` names the cases that were tried."""
    if record.unhandled:
        return with_stderr(f"The program failed{on}. {record.unhandled}", record)
    if not record.fault:
        return with_stderr(f"The program made no call through the proxy{on}. {_BYPASS}", record)
    problem = f"The program {record.fault}{on}."
    if "still running" in record.fault:
        problem += " If it needs longer, raise --timeout, or timeout under [pipeline]."
    if not record.calls and _OF_A_SERVER.search(record.errors):
        problem += " It made no call through the proxy: if it names a base_url itself, remove that."
    return with_stderr(problem, record)


def check_trial(trial: Trial) -> None:
    """Refuse an endpoint that is not handled, and a `match` that fits two agents."""
    if trial.problem:
        raise with_stderr(trial.problem, trial.record)
    if trial.version.changes:  # A plant or a flag may itself change a prompt.
        return
    setup = trial.version.setup
    varying = [str(name) for name, seat in setup.study.agents.items() if seat.varies]
    for name, (first, *others) in trial.prompts.items():
        if not setup.matches.get(name) or name in varying:
            continue
        for other in others:
            if not is_same_agent(first, other):
                raise with_stderr(
                    f"agents.{name}: the match '{setup.matches[name]}' fits two agents, with the "
                    f"system prompts {excerpt(first, 120)} and {excerpt(other, 120)}. Give text "
                    "that only one has. If they are one agent, set varies = true.",
                    trial.record,
                )


def unseen(wanted: Iterable[str], trials: Sequence[Trial]) -> list[str]:
    """The agents and tools that are in none of some trials."""
    seen = {step.site for trial in trials for step in trial.record.steps}
    return [site for site in wanted if site not in seen]


def never_seen(site: str, setup: PipelineSetup, trials: Sequence[Trial]) -> SetupError:
    """The error for an agent or tool that no call showed."""
    cases = "the first case" if len(trials) == 1 else f"the first {len(trials)} cases"
    record = trials[-1].record
    if site.startswith(TOOL):
        steps = (step for trial in trials for step in trial.record.steps)
        tools = dict.fromkeys(step.site for step in steps if step.site.startswith(TOOL))
        hint = suggest(site, tools) if tools else "No call held any tool's result."
        return with_stderr(f"No result of {site} reached a model in {cases}. {hint}", record)
    prompts = (each for trial in trials for sent in trial.prompts.values() for each in sent)
    listed = first_few(list(dict.fromkeys(map(excerpt, prompts))), 8)
    match = setup.matches[site]
    problem = (
        f"the match '{match}' fits no call" if match else "it has no match, and no call named it"
    )
    return with_stderr(
        f"agents.{site}: {problem} in {cases}. The system prompts were {listed}. Copy a part of "
        "one. If this agent is seldom called, put a case that needs it first.",
        record,
    )
