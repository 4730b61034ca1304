"""A desk as HTML. Jinja escapes every value, so text from users and models stays text."""

from __future__ import annotations

from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ... import report
from ...analysis.studies.caveats import SYNTHETIC
from ...base.errors import printable
from ...text import display, transcripts
from ..state.calling import in_words
from ..state.choices import Option
from ..state.desk import Desk
from ..state.inputs import without_upload_folders
from ..state.live import LABELS, LiveDesk
from ..state.replay import ORDERS
from ..state.trials import PipelineDesk
from ..state.watching import shown_trial
from . import course, downloads, drawing


class Markup(NamedTuple):
    """The page's panels. Mesa's buttons come between `above` and `below`."""

    head: str
    setup: str
    above: str
    below: str


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(
            [Path(__file__).with_name("templates"), Path(report.__file__).parent]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "cell": display.cell_text,
        "short_paths": without_upload_folders,
        "pair": lambda name: Option(name, name),
        "by_turn": lambda statements: {(said.node, said.round): said for said in statements},
    }
    templates.globals |= {
        "transcripts": transcripts,
        "course": course,
        "downloads": downloads,
        "drawing": drawing,
        "LABELS": LABELS,
        "ORDERS": ORDERS,
        "SYNTHETIC": SYNTHETIC,
    }
    return templates


def render(desk: Desk) -> Markup:
    """Draw every panel. The caller holds the desk's lock."""
    # A step may end at any moment, and the whole page has to show one round of the same sides.
    sides, number = desk.watching.on_show()
    values = {
        "desk": desk,
        "live": isinstance(desk, LiveDesk),
        "choice": desk.choice,
        "watching": desk.watching,
        "sides": sides,
        "number": number,
    }
    names = list(Markup._fields)
    if isinstance(desk, PipelineDesk):
        names[1:] = [f"pipeline_{name}" for name in names[1:]]
    else:
        values["trial"] = shown_trial(sides)
    return Markup(*(printable(_panel(name, values)) for name in names))


def _panel(name: str, values: dict[str, Any]) -> str:
    try:
        return _templates().get_template(f"{name}.html").render(values)
    except Exception as problem:  # Such as a run that is gone. The other panels lead elsewhere.
        return f'<p class="problem" role="alert">{escape(in_words(problem))}</p>'
