"""Paying for one real reply from each served model, so that a dry run need not guess its length."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from ...agents import Request
from ...base.errors import BackendError, InputError
from ..calls.background import run_blocking
from ..calls.dispatch import Dispatcher
from ..calls.stored import CallStore
from ..study.grid import Grid
from .estimate import Estimate, estimate
from .folders import Destination, open_lenders
from .manifest import describe, refuse_changes
from .outcome import Outcome, telling_the_cost
from .store import open_for_writing


def measured_estimate(
    grid: Grid, destination: Destination, retry_unreadable: bool
) -> tuple[Estimate, Outcome | None]:
    """Estimate from real replies, and say what getting them cost; None if they were stored.

    They are among the study's own calls, and go to its folder, so the run does not pay for them
    again. No manifest goes with them, which leaves the folder open to a changed study.
    """
    if not any(model.kind == "openai" for setup in grid.setups for model in setup.models):
        raise InputError("Only a served model's replies are measured. Leave out --measure.")
    guessed = estimate(grid, destination, retry_unreadable)
    requests = [
        request
        for name, request in guessed.first_requests.items()
        if not guessed.typical[name].measured
    ]
    if not requests:
        return guessed, None
    with ExitStack() as stack:
        lenders = open_lenders(grid, destination, stack)
        store = open_for_writing(destination.folder, stack)
        if store.is_blank():
            store.clear()
        refuse_changes(store, describe(grid), grid, destination.folder)
        dispatcher = Dispatcher(grid.setups, CallStore(store.connection, lenders))
        with telling_the_cost(lambda: Outcome.of(dispatcher)):
            run_blocking(_ask(dispatcher, requests))
    return estimate(grid, destination, retry_unreadable), Outcome.of(dispatcher)


async def _ask(dispatcher: Dispatcher, requests: Sequence[Request]) -> None:
    try:
        for request in requests:
            (reply,) = await dispatcher.ask([request])
            if not reply.reply_tokens:
                why = reply.detail or reply.status
                raise BackendError(f"{request.model} gave no reply to measure ({why}).")
    finally:
        await dispatcher.close()
