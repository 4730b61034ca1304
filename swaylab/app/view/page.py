"""The Solara page: panels that are drawn from a desk, around Mesa's own Reset, Play and Step."""

# mypy: disable-error-code="untyped-decorator"

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import solara
from mesa.visualization.solara_viz import ModelController

from ..state.desk import Desk
from ..state.opening import new_desk
from .markup import render

_TICK = 0.1  # Seconds between looks at the work in the background.
_PLAY_INTERVAL = 700  # Milliseconds.
# The browser swaps Mesa's buttons a moment after the panels, and a click on the old ones is lost.
_OTHERS_TAKE_NO_CLICK = "<style>.spell:not(.{}) {{ pointer-events: none; opacity: .5; }}</style>"
_STYLE = Path(__file__).with_name("app.css").read_text("utf-8")


@solara.component_vue("panel.vue", vuetify=False)
def Panel(content: dict[str, Any], event_act: Callable[[dict[str, Any]], None]) -> None:
    """HTML whose buttons, lists and forms send actions.

    `content` has the `markup`, the number of the last action that it has `answered`, and perhaps
    a `query` for the address bar. They are one value so that they arrive together.
    """


@solara.component
def Layout(children: list[Any]) -> None:
    """Solara's own has a drawer, which would cover a narrow page."""
    solara.Div(children=children)


@solara.component
def Page() -> None:
    """One tab."""
    link = dict(parse_qsl(solara.use_router().search or "", keep_blank_values=True))
    desk = solara.use_memo(lambda: new_desk(link), [])
    answered, set_answered = solara.use_state(0)
    _, set_drawings = solara.use_state(0)
    drawn_at = solara.use_ref(None)

    def redraw() -> None:
        set_drawings(lambda count: count + 1)

    def act(event: dict[str, Any]) -> None:
        desk.act(event["action"], {key: str(value) for key, value in event["values"].items()})
        set_answered(event["number"])

    def keep_up(cancel: threading.Event) -> None:
        while not cancel.wait(_TICK):
            if desk.pulse() != drawn_at.current:
                redraw()

    solara.use_thread(keep_up, [], intrusive_cancel=False)
    solara.use_effect(lambda: desk.close, [])
    with desk.lock:
        drawn_at.current = desk.pulse()
        markup, query, spell = render(desk), desk.query, _spell_of(desk)

    def panel(html: str, query: str | None = None) -> None:
        Panel(content={"markup": html, "answered": answered, "query": query}, event_act=act)

    solara.Title("swaylab")
    solara.Style(_STYLE)
    with solara.Div(classes=["swaylab"]):
        with solara.Div(classes=["head"]):
            panel(markup.head, query)
        with solara.Div(classes=["setup"]):
            panel(markup.setup)
        with solara.Div(classes=["main"]):
            panel(markup.above)
            with solara.Div(classes=["controls"]):
                if spell:
                    Controls(desk, spell, redraw).key(_name_of(spell))
                elif desk.choice.view == "watch":
                    _at_the_end(desk, redraw)
            panel(markup.below + _OTHERS_TAKE_NO_CLICK.format(_name_of(spell)))


def _spell_of(desk: Desk) -> tuple[object, ...] | None:
    """The same for as long as Play may go on; None where there is nothing to step."""
    if desk.choice.view != "watch" or not desk.watching.can_step:
        return None
    return desk.watching, desk.watching.interruptions


def _name_of(spell: tuple[object, ...] | None) -> str:
    return f"spell{hash(spell)}"


@dataclass
class _Lease:
    """The right of one set of Mesa's buttons to step a desk."""

    desk: Desk
    spell: tuple[object, ...]
    redraw: Callable[[], None]
    ended: bool = False

    def end(self) -> None:
        self.ended = True


class _Stepped:
    """The desk as Mesa's buttons see a model. They reset one by making it anew."""

    def __init__(self, lease: _Lease, reset: bool = False) -> None:
        self._lease = lease
        if reset:
            lease.desk.act("reset")
            lease.redraw()

    @property
    def running(self) -> bool:
        return not self._lease.ended and _spell_of(self._lease.desk) == self._lease.spell

    def step(self) -> None:
        with self._lease.desk.lock:
            if self.running:
                self._lease.desk.act("step")
        self._lease.redraw()


@solara.component
def Controls(desk: Desk, spell: tuple[object, ...], redraw: Callable[[], None]) -> None:
    """Mesa's buttons keep flags of their own, so each spell of stepping gets new ones."""
    lease = solara.use_memo(lambda: _Lease(desk, spell, redraw), [])
    model = solara.use_memo(lambda: solara.Reactive(_Stepped(lease)), [])
    parameters = solara.use_memo(lambda: solara.Reactive({"lease": lease, "reset": True}), [])
    solara.use_effect(lambda: lease.end, [])
    with solara.Div(classes=["spell", _name_of(spell)]):
        ModelController(
            model,
            model_parameters=parameters,
            play_interval=solara.use_reactive(_PLAY_INTERVAL),
            render_interval=solara.use_reactive(1),
            use_threads=solara.use_reactive(False),
        )


def _at_the_end(desk: Desk, redraw: Callable[[], None]) -> None:
    """Mesa's buttons cannot start out disabled, so these stand in for them."""

    def reset() -> None:
        desk.act("reset")
        redraw()

    with solara.Row(justify="space-between"):
        solara.Button("Reset", on_click=reset, color="primary")
        solara.Button("▶", disabled=True)
        solara.Button("Step", disabled=True)
