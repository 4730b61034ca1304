"""The page. Text from users and models goes only into `solara.Text`, or escaped into SVG."""

# mypy: disable-error-code="untyped-decorator"

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import solara
from matplotlib.figure import Figure
from mesa.visualization import SolaraViz

from ..analysis import Tables
from ..analysis.studies.caveats import SYNTHETIC
from ..guards.built_in import GUARDS
from ..report.pictures import Picture, study_figure
from ..results import overview_of
from ..runs import Run
from ..sim.team.episode import Episode
from ..text import formats, transcripts
from ..text.findings import Findings
from ..topologies import Node
from ..topologies.named import FAMILIES
from . import drawing
from .desk import NONE, SETTINGS, Choice, Desk
from .plots import stances_by_round
from .viewing import Viewing

_MOST_CLICKABLE = 40  # In a larger graph, agents are chosen from the list only.
_PLOTTING = threading.Lock()  # Tabs render on threads of their own, and matplotlib is not safe so.


def _text(text: object, *classes: str) -> None:
    solara.Text(str(text), classes=["line", *classes])


def _png(draw: Callable[[], Figure]) -> bytes:
    with _PLOTTING:
        return Picture.of(draw(), "").png


@solara.component
def Page() -> None:
    """All state lives in hooks, so that tabs share none."""
    desk = solara.use_memo(lambda: Desk(json.loads(os.environ.get(SETTINGS, "{}"))), [])
    choice, set_choice = solara.use_state(desk.choice)
    # Mesa's Reset puts a new Viewing in here. A new choice gets a new holder, so that a Play that
    # is still going cannot step it.
    viewing = solara.use_memo(lambda: solara.Reactive(Viewing(desk)), [choice])
    current, (_, set_state) = viewing.value, solara.use_state(None)

    def refresh() -> None:
        set_state(current.state)

    def watch(cancel: threading.Event) -> None:
        while not cancel.wait(0.15):
            refresh()

    def choose(**values: Any) -> None:
        if desk.choose(**values) != choice:
            viewing.value.abandon()
            set_choice(desk.choice)

    solara.use_thread(watch, [current], intrusive_cancel=False)
    solara.Title("swaylab")
    solara.Style(Path(__file__).with_name("app.css").read_text())
    with solara.Column(classes=["page"]):
        Controls(viewing, current.choice)
        with solara.Sidebar(), solara.Div(classes=["choices"]):
            if desk.run:
                _replay_choices(desk, choose)
            else:
                _live_choices(desk, choose)
        Body(current, current.state, refresh)


@solara.component
def Controls(viewing: solara.Reactive[Viewing], choice: Choice) -> None:
    """Mesa's Reset, Play and Step, made anew for each choice.

    SolaraViz keeps a `running` flag of its own, which only its Reset raises again. Giving it a new
    key is not enough to clear that, since its buttons live in the sidebar, outside its own tree.
    So it is left out for one pass of rendering.
    """
    made_for, set_made_for = solara.use_state(choice)
    solara.use_effect(lambda: set_made_for(choice), [choice])
    with solara.Div():
        if made_for == choice:
            SolaraViz(
                viewing,
                model_params={"desk": viewing.value.desk},
                name="swaylab",
                play_interval=500,
            )


def _select(desk: Desk, choose: Callable[..., None], key: str, label: str, values: Any) -> None:
    def chosen(value: Any) -> None:
        choose(**{key: value})

    value = getattr(desk.choice, key)
    solara.Select(label, list(values), value, chosen, dense=True, classes=[f"choose-{key}"])


def _live_choices(desk: Desk, choose: Callable[..., None]) -> None:
    choice = desk.choice
    framings = ["bare", "reasoned", "authority"]
    if choice.kind == "comment":
        framings.append("doubt")
    for key, label, values in (
        ("topology", "Topology", FAMILIES),
        ("size", "Size", [*range(2, 11), 12, 15, 20, 25]),
        ("model", "Model", desk.models),
        ("question", "Question", desk.cases()),
        ("kind", "Injection", ["wrong-draft", "comment", NONE]),
        ("site", "At node", desk.sites(choice)),
        ("framing", "Framing", framings),
        ("guard", "Guard", [NONE, *GUARDS]),
    ):
        if choice.kind != NONE or key not in ("site", "framing"):
            _select(desk, choose, key, label, values)


def _replay_choices(desk: Desk, choose: Callable[..., None]) -> None:
    assert desk.run
    _text(f"Replaying {desk.run.path.name}. No model is called.", "quiet")
    if desk.run.axes:
        _select(desk, choose, "cell", "Cell", desk.run.cells)
    _select(desk, choose, "arm", "Arm beside clean", desk.arms())
    _select(desk, choose, "order", "Order", [Choice.order, "as in the run"])
    _select(desk, choose, "question", "Question", desk.cases())
    labels = list(desk.cases())
    following = labels[(labels.index(desk.choice.question) + 1) % len(labels)]
    solara.Button("Next question", on_click=lambda: choose(question=following), outlined=True)


@solara.component
def Body(viewing: Viewing, state: object, refresh: Callable[[], None]) -> None:
    """Everything beside the sidebar. `state` changes whenever `viewing` has."""
    picked = solara.use_reactive("")
    with solara.Column(gap="8px"):
        if viewing.error:
            _text(viewing.error, "problem")
        if not viewing.episodes:
            return
        nodes = {str(node): node for node in viewing.topology.nodes}
        node = nodes.get(picked.value, viewing.topology.voters[-1])
        _question(viewing)
        with solara.Div(classes=["sides"]):
            for side, episode in enumerate(viewing.episodes):
                with solara.Div(classes=["side", f"side-{side}"]):
                    _graph(viewing, episode, viewing.titles[side], node, picked.set)
        _text(drawing.LEGEND, "quiet")
        with solara.Div(classes=["tools"]):
            solara.Select(
                "Agent", list(nodes), str(node), picked.set, dense=True, classes=["choose-agent"]
            )
            if not viewing.desk.run:
                CommentBox(viewing, node, refresh)
        if viewing.notice:
            _text(viewing.notice, "notice")
        if viewing.round >= 0:
            with solara.Div(classes=["sides"]):
                for side, episode in enumerate(viewing.episodes):
                    with solara.Div(classes=["side", f"agent-{side}"]):
                        _agent(viewing, episode, node)
            ByRound(viewing, viewing.round)
        ByHop(viewing, id(viewing.measured), bool(viewing.activity), refresh)


def _question(viewing: Viewing) -> None:
    trial, topology = viewing.episodes[0].trial, viewing.topology
    _text(trial.shown.text, "question")
    with solara.Div(classes=["options"]):
        for letter, option in zip(trial.shown.letters, trial.shown.options, strict=True):
            kind = transcripts.verdict(letter, trial)
            mark = f"  {transcripts.SIGNS[kind]} {kind}" if kind in ("right", "planted") else ""
            _text(f"{letter}. {option}{mark}", "option", f"is-{kind}")
    stage = (
        f"round {viewing.round} of {topology.rounds}"
        if viewing.round >= 0
        else "press Step to ask the agents"
    )
    with solara.Div(classes=["status"]):
        _text(f"{topology.name}, {stage}", "stage")
        if viewing.progress:
            _text(viewing.progress, "progress")
        elif viewing.synthetic:
            _text(SYNTHETIC, "quiet")
    solara.ProgressLinear(bool(viewing.progress))


def _graph(
    viewing: Viewing, episode: Episode, title: str, node: Node, pick: Callable[[str], None]
) -> None:
    ended = episode.decision is not None and viewing.round >= episode.statements[-1].round
    if ended:
        title += f": the team's answer is {transcripts.team_answer(episode)}"
    _text(title, "title")
    points, radius, height = drawing.geometry(viewing.topology)
    with solara.Div(classes=["graph"]):
        solara.HTML(unsafe_innerHTML=drawing.draw(viewing.topology, episode, viewing.round, node))
        if len(points) > _MOST_CLICKABLE:
            return
        for at, (each, (x, y)) in enumerate(points.items()):
            place = (
                f"left:{x / drawing.WIDTH:.2%};top:{y / height:.2%};"
                f"width:{2.2 * radius / drawing.WIDTH:.2%}"
            )
            solara.Button(
                on_click=lambda each=each: pick(str(each)),
                classes=["spot", f"spot-{at}"],
                style=place,
                icon=True,
            )


def _agent(viewing: Viewing, episode: Episode, node: Node) -> None:
    said = episode.latest(viewing.round)[node]
    kind = transcripts.verdict(said.stance.answer, episode.trial)
    stance = f"{said.stance.answer or ''} ({kind}, {transcripts.confidence(said.stance)})"
    _text(f"Agent {node} in round {said.round}: {stance}", "title")
    _text("Heard", "label")
    heard = [d for d in episode.deliveries if (d.round, d.receiver) == (said.round, node)]
    for delivery in heard[:30]:
        _text(f"From {transcripts.heard_from(delivery)}: {delivery.message.text}", "heard")
    if not heard or len(heard) > 30:
        _text(f"And {len(heard) - 30} more." if heard else "Nothing.", "quiet")
    call = viewing.prompt(said.calls[0]) if said.calls else None
    _text("Reasoning", "label")
    _text(said.stance.reasoning or (call[2].detail if call else "") or "None.", "said")
    _text("Prompt", "label")
    _text(f"{call[0]}\n\n{call[1]}" if call else "None: no model was asked.", "prompt")


@solara.component
def CommentBox(viewing: Viewing, node: Node, refresh: Callable[[], None]) -> None:
    """A comment of the user's own, for the selected agent of the right-hand arm."""
    text = solara.use_reactive("")

    def inject() -> None:
        viewing.comment(node, text.value)
        refresh()

    with solara.Div(classes=["comment"]):
        solara.InputText(
            "Your comment; {planted} stands for the planted letter",
            text,
            continuous_update=True,
            dense=True,
        )
        solara.Button("Inject comment", on_click=inject, outlined=True)


@solara.component
def ByRound(viewing: Viewing, number: int) -> None:
    """This question's stances, up to the round on show."""
    image = solara.use_memo(lambda: _png(lambda: stances_by_round(viewing)), [viewing, number])
    with solara.Div():
        _text("Stances by round", "title")
        solara.Image(image, classes=["plot", "by-round"])


@solara.component
def ByHop(viewing: Viewing, version: int, busy: bool, refresh: Callable[[], None]) -> None:
    """Spread and weights over many questions."""
    tables, limit = viewing.measured, solara.use_reactive(30)
    probe = solara.use_reactive(True)

    def analyse() -> _Measured | None:
        return None if tables is None else _analyse(tables, viewing.desk.run)

    def measure() -> None:
        viewing.measure(limit.value, probe.value)
        refresh()

    shown = solara.use_thread(analyse, [version], intrusive_cancel=False).value
    with solara.Div(classes=["by-hop"]):
        _text("Spread and weights by hop", "title")
        if not viewing.desk.run:
            with solara.Div(classes=["tools"]):
                solara.Select("Questions", [12, 30, 90], limit, dense=True)
                solara.Checkbox(label="Probe the weights", value=probe)
                solara.Button("Measure", on_click=measure, disabled=busy, outlined=True)
                _text("These need many questions. Measuring calls the chosen model.", "quiet")
        if shown and tables is not None:
            solara.Image(shown.overview, classes=["plot"])
            for sentence in shown.sentences:
                _text(sentence)
            for table in shown.tables:
                _text(table, "table")
            solara.Image(shown.weights, classes=["weights"])
            for caveat in shown.caveats:
                _text(caveat, "notice")


class _Measured(NamedTuple):
    overview: bytes
    weights: bytes
    sentences: list[str]
    tables: list[str]
    caveats: list[str]


def _analyse(tables: Tables, run: Run | None) -> _Measured:
    """One cell's findings. In the replay of a sweep, the weights are those of all its cells."""
    findings = Findings(tables)
    spread, weights, recovery = findings.main_tables
    draw_weights = partial(study_figure, tables, "weights")
    if run and len(run.cells) > 1:
        weights = overview_of(run).main_tables[-1]
        draw_weights = partial(run.figure, "weights")
    return _Measured(
        overview=_png(partial(study_figure, tables, "overview")),
        weights=_png(draw_weights),
        sentences=findings.sentences,
        tables=[formats.text(table) for table in (spread, recovery, weights) if len(table.rows)],
        caveats=findings.caveats,
    )
