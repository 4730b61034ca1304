"""A first look at a program."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...agents.credentials import MASK
from ...base.errors import InputError, give_notice, printable
from ...base.files import read_text
from ...base.paths import as_path
from ...sim.runs.outcome import spent_sentences
from ...sim.study.keys import Study
from ..proxy.naming import AGENT_HEADER, excerpt
from ..runs.runner import TOOLS_RUN
from ..study.plan import check_command
from ..study.setup import TOOL, PipelineSetup
from ..trials.process import env_files
from ..wire.editing import map_values
from .finding import Agent, agents_in, guess_answers, question_among, sites_with
from .starter import CASES, Starter, free_name, write_starter
from .watching import Watched, keep_for_the_study, watch

_MOST_BREAKS = 6


@dataclass(frozen=True)
class Tapped:
    """What `tap` found. Printing it gives the command's text.

    Attributes:
        agents: Each agent's name, with text that only its system prompt has, or None.
        tools: The tools whose results reached a model.
        edges: Pairs of sender and receiver, as far as quoted words show them.
        replays: Whether a second run made the same calls.
        breaks: What differed in it, or will on another day.
        study: The study file that was written.
        text: All of this in words.

    Example:
        >>> swaylab.tap(["python", "desk.py", "What is the fee?"]).replays  # doctest: +SKIP
        True
    """

    agents: dict[str, str | None]
    tools: list[str]
    edges: list[tuple[str, str]]
    replays: bool
    breaks: list[str]
    study: Path
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def tap(
    command: Sequence[str | Path],
    *,
    base_url: str | None = None,
    key_env: str | None = None,
    question: str | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
) -> Tapped:
    """Run a program behind the proxy, run it again from its stored calls, and write a study for it.

    Args:
        command: The program and its arguments, with one real question among them.
        base_url: The server that it should reach: by default that of ``$OPENAI_BASE_URL``, or
            else OpenAI's.
        key_env: A variable whose key replaces the one that the program sends.
        question: A question for ``{question}`` in the command, or else for the program's stdin.
        timeout: The seconds that the program may take, not counting waits for the model (120).
        out: The study file, which must be new; by default ``pipeline.toml``.

    Returns:
        What was found.

    Raises:
        InputError: The command cannot be run, or `out` exists.
        SetupError: The program failed, hung or made no call through the proxy. The message ends in
            its stderr.

    Example:
        >>> print(swaylab.tap(["python", "desk.py", "What is the fee?"]))  # doctest: +SKIP
    """
    keys: Any = {"command": command, "timeout": timeout}
    setup = PipelineSetup(Study(pipeline=keys, base_url=base_url, key_env=key_env))
    path = free_name(Path("pipeline.toml")) if out is None else as_path(out, "out")
    if path.exists():
        raise InputError(f"{path} exists, and would be overwritten. Give another --out.")
    if not question and any("{question}" in word for word in setup.pipeline.command):
        raise InputError("Put a real question in place of {question}, or give one as --question.")
    check_command(setup)
    _refuse_a_hidden_server(setup)
    give_notice(f"Calls go to {setup.server.url}. {TOOLS_RUN}")
    watched = watch(setup, question or "")

    texts: list[Any] = []
    map_values(watched.bodies[:3], texts.append)
    asked = question or question_among(setup.pipeline.command[1:], "\n".join(map(str, texts)))
    agents = agents_in(watched.prompts, watched.first.steps, asked)
    masks = [mask for _, found in watched.breaks for mask in found.masks]
    answers = guess_answers(watched.first, asked)
    speaking = sites_with(watched.first, answers[0] if answers else "")
    usable = {site: each.name for site, each in agents.items() if each.match or each.by_header}
    tools = [site for site in speaking if site.startswith(TOOL)]
    opening = json.dumps(watched.bodies[0], ensure_ascii=False)
    starter = Starter(
        setup=setup,
        question=asked,
        answers=answers,
        agents=list(agents.values()),
        speakers=[usable[site] for site in speaking if site in usable],
        tools=tools,
        guard=_first_guard(
            answers, has_evidence=bool(tools) or bool(answers and answers[0] in opening)
        ),
        masks=sorted({*masks, *watched.clocks.values()}, key=len, reverse=True),
        model=next(
            (str(each["model"]) for each in watched.bodies[::-1] if "model" in each), "NAME"
        ),
    )
    keep_for_the_study(watched, asked, starter.masks)
    wrote_cases = write_starter(starter, path)
    return _described(watched, agents, starter, path, wrote_cases)


def _first_guard(answers: tuple[str, str] | None, has_evidence: bool) -> str:
    if not has_evidence:
        return "verifier"
    return "unsourced" if answers else "grounded"


def _refuse_a_hidden_server(setup: PipelineSetup) -> None:
    """The proxy's address overrides the file's, and the program's key must not go elsewhere."""
    if setup.study.base_url or os.environ.get("OPENAI_BASE_URL"):
        return
    for file in env_files(setup.folder):
        lines = (line.removeprefix("export ").lstrip() for line in read_text(file).splitlines())
        if any(line.startswith(("OPENAI_BASE_URL", "OPENAI_API_BASE")) for line in lines):
            raise InputError(f"{file} names the program's server. Give that address as --base-url.")


def _described(
    watched: Watched, agents: dict[str, Agent], starter: Starter, path: Path, wrote_cases: bool
) -> Tapped:
    def name(site: str) -> str:
        return agents[site].name if site in agents else site

    steps = watched.first.steps
    edges = list(
        dict.fromkeys((name(each), name(step.site)) for step in steps for each in step.heard)
    )
    called = [tool for step in steps for tool, _ in step.tools]
    answered = [step.site.removeprefix(TOOL) for step in steps if step.site.startswith(TOOL)]
    breaks = list(dict.fromkeys(_breaks(watched, {site: name(site) for site in agents})))
    replays = not watched.breaks and not watched.second.fault

    width = max(len(agent.name) for agent in agents.values())
    lines = ["Agents, told apart by their system prompts:"]
    for agent in agents.values():
        calls = "1 call " if agent.calls == 1 else f"{agent.calls} calls"
        lines.append(f"  {agent.name:<{width}}  {calls}  {excerpt(agent.prompt)}")
    tools = [
        each if each in answered else f"{each} (no model got its result)"
        for each in dict.fromkeys([*called, *answered])
    ]
    lines += [f"Tools: {', '.join(tools) or 'none'}", "Edges, as far as quoted words show them:"]
    lines += [f"  {sender} -> {receiver}" for sender, receiver in edges] or ["  none"]
    lines += [f"Output: {excerpt(watched.first.output, 200)}", "", _about_replay(watched, replays)]
    lines += [f"  {each}" for each in breaks[:_MOST_BREAKS]]
    lines += ["", *_advice(starter, path, wrote_cases), spent_sentences(watched.spent)]
    return Tapped(
        agents={agent.name: agent.match for agent in agents.values()},
        tools=list(dict.fromkeys(answered)),
        edges=edges,
        replays=replays,
        breaks=breaks,
        study=path,
        text=printable("\n".join(lines)),
    )


def _about_replay(watched: Watched, replays: bool) -> str:
    calls = len(watched.first.calls)
    if replays:
        return (
            f"Replay works: a second run found {len(watched.second.calls)} of {calls} calls stored."
        )
    return f"Replay breaks: in a second run, {len(watched.breaks)} of {calls} calls differed."


def _breaks(watched: Watched, names: dict[str, str]) -> Iterator[str]:
    told: set[tuple[str, ...]] = set()
    for site, found in watched.breaks:
        if found.masks and found.masks in told:  # Later calls carry the same text on.
            continue
        told.add(found.masks)
        fix = (
            "The study masks it."
            if found.masks
            else "No mask covers it: make it the same in every run."
        )
        yield f"In a call of {names.get(site, site)}, {found.text}. {fix}"
    masked = {mask for masks in told for mask in masks}
    for kind, pattern in watched.clocks.items():
        if pattern not in masked and not (
            kind == "a date" and watched.clocks.get("a time") in masked
        ):
            yield (
                f"A prompt holds the current {kind[2:]}, which would break a later replay. The "
                "study masks it."
            )
    if watched.second.fault:
        yield f"The second run {watched.second.fault}. {excerpt(watched.second.errors[-200:], 200)}"
    elif watched.second.output != watched.first.output:
        yield f"The second run printed something else: {excerpt(watched.second.output, 200)}"


def _advice(starter: Starter, path: Path, wrote_cases: bool) -> Iterator[str]:
    for agent in starter.agents:
        if not agent.match and not agent.by_header:
            yield (
                f"No text tells {agent.name} from the others. Have it send the header "
                f"{AGENT_HEADER}: NAME."
            )
    cases = path.with_name(CASES)
    if not wrote_cases:
        yield f"Wrote {path}, which takes its cases from {cases}."
    elif starter.answers:
        true, planted = starter.answers
        yield (
            f"Wrote {path}, and {cases} with one case: it takes '{true}' from the output as true, "
            f"and plants '{planted}'."
        )
        yield "Check that, and add cases like it."
    else:
        yield (
            f"Wrote {path} and {cases}. Give each case a question, its true answer and one to "
            "plant."
        )
    if MASK in path.read_text(encoding="utf-8"):
        yield (
            f"A key among the arguments is written as {MASK}. Have the program read it from a "
            "variable, and take it out of the command."
        )
    if not starter.question:
        yield (
            "The question was not found among the arguments. Put {question} in its place in the "
            "command; otherwise it comes on stdin."
        )
    yield (
        f"Next: swaylab {'sweep' if len(starter.speakers) + len(starter.tools) > 1 else 'run'} "
        f"{path}"
    )
