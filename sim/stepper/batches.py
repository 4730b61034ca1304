"""Making up for what `mesa.batch_run` does not tell a model, or does not ask it."""

from __future__ import annotations

import inspect
from numbers import Integral
from typing import Any

import numpy as np

from ...base.errors import InputError

_BATCH_RUNNER = "mesa.batchrunner", "_model_run_func"


def iteration_of_batch() -> int | None:
    """The repeat that `batch_run` is making a model for; None if something else is making it.

    Mesa passes no iteration, so this looks for it on the stack. A fresh seed would also make
    iterations differ, but then running the script again would pay for every call again.
    """
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != _BATCH_RUNNER:
        frame = frame.f_back
    if frame is None:
        return None
    iteration, parameters = frame.f_locals.get("iteration"), frame.f_locals.get("kwargs", {})
    if "rng" in inspect.signature(frame.f_globals["batch_run"]).parameters:  # Since Mesa 3.4.
        takes_seed = "seed" in inspect.signature(frame.f_locals["model_cls"]).parameters
        if parameters.get("seed" if takes_seed else "rng") is not None:
            return 0  # Each iteration has a seed of its own, which alone should reproduce it.
    if iteration and "repeat" in parameters:
        raise InputError("Each iteration of batch_run is a repeat. Give iterations or repeat.")
    return iteration


def seed_from(seed: Any, rng: Any) -> int | None:
    """The study's seed that Mesa's `seed` or `rng` stands for; None if neither is given."""
    if seed is not None and rng is not None:
        raise InputError("Give seed or rng, not both.")
    given = rng if seed is None else seed
    if given is None or isinstance(given, Integral):
        return None if given is None else int(given)
    if isinstance(given, str) and given.isdecimal():  # As a text field of SolaraViz gives it.
        return int(given)
    try:
        return int(np.random.default_rng(given).integers(2**31))
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number, not {given!r:.40}.") from None


def collect(model: Any) -> None:
    """Collect a round's data so that `batch_run` finds them.

    Mesa 3.3 looks for the agents' rows of the nth collection under n - 1, and files them under n.
    """
    collector = model.datacollector
    collector.collect(model)
    if not hasattr(collector, "_collection_steps"):
        records = getattr(collector, "_agent_records", {})
        if model.steps in records and model.round not in records:
            records[model.round] = records.pop(model.steps)
