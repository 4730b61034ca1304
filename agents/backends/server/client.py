"""Getting a reply from a server: when to try again, when to adapt, and when to stop the run.

There is one `Server` for a model, however many workers send its tries. So caps, limits per minute
and whatever was learned about the server hold for the whole run.
"""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Protocol

from ....base.errors import BackendError, SetupError
from ...models import Model
from ...reading.thinking import starts_inside_thinking
from ...requests import Reply, Request, Status, Usage
from .adapting import ADAPTATIONS, GUESSES, THINKS_UNMARKED, called_for, in_force
from .completions import Attempt
from .failures import Failure, FailureKind
from .pacing import Rate, Throttle

_LONGEST_WAIT = 300  # Seconds.
_FAILURES_IN_A_ROW = 8
_FEW_RETRIES = 3
_BEFORE_A_REPEAT = 0.2  # Seconds.
_WORTH_RETRYING = ("unreachable", "busy", "timeout", "transport", "interrupted", "bad-response")
# Once a server has answered, these may be about one request, a setting or the account, or may pass.
_IN_DOUBT = ("rejected", "forbidden", "path", "model", "key")
# The status that is stored for a call that is given up. For any other, it is "transport".
_STATUSES: dict[FailureKind, Status] = {
    "interrupted": "bad-response",
    "bad-response": "bad-response",
    "too-large": "bad-response",
    "out-of-tokens": "out-of-tokens",
    "prompt-too-long": "prompt-too-long",
    "refused": "refused",
    "forbidden": "rejected",
    "rejected": "rejected",
}


class Sender(Protocol):
    """Sends single tries: a `Connection`, here or on a worker."""

    async def send(self, request: Request, adapted: Collection[str]) -> Attempt:
        """Send a request once."""

    async def close(self) -> None:
        """Let go of connections."""


class Meter(Protocol):
    """The run's caps. Waiting raises `BackendError` once the run has stopped."""

    async def reserve(self, request: Request) -> Any:
        """Hold back the worst case of one try, waiting for room if need be."""

    def widen(self, held: Any, reply_tokens: int) -> Any:
        """Hold back more for a try, whose reply has turned out to pass its limit."""

    def settle(self, held: Any, usage: Usage | None, replied: bool) -> None:
        """Replace what was held back by what was billed, or keep it if that is not known."""

    def failed(self, why: str) -> None:
        """Note a try that got no reply."""

    async def pause(self, seconds: float, why: str = "") -> None:
        """Wait, and have the user told why."""


class Server:
    """A model behind a server. It never turns a failure into an answer.

    Args:
        model: The model.
        sender: Sends each try.
        meter: Is asked before each try.
        in_flight: The most tries to hand to the sender at once.
        adapted: What an earlier check found that the server refuses.
        check: A harmless request, which tells a failing server from a failing question. Without
            one, a failure that may be the server's stops the run.
    """

    def __init__(
        self,
        model: Model,
        sender: Sender,
        meter: Meter,
        *,
        in_flight: int,
        adapted: Sequence[str],
        check: Request | None,
    ) -> None:
        self._model, self._sender, self._meter, self._check = model, sender, meter, check
        self._adapted = {note for note in adapted if note in ADAPTATIONS}
        self._throttle = Throttle(in_flight)
        self._requests = Rate(model.requests_per_minute)
        self._tokens = Rate(model.tokens_per_minute)
        self._failures = 0
        # Times on the monotonic clock.
        self._not_before = 0.0  # When the wait that the server asked for ends.
        self._last_answered = 0.0  # When the latest try that got a reply was sent.
        self._checking = asyncio.Lock()

    async def answer(self, request: Request) -> Reply:
        """Send one request, retrying what is worth retrying."""
        if request.purpose == "check":
            return await self._first_check(request)
        adapted = self._adapted
        outcome = await self._ask(request, set())
        if isinstance(outcome, Failure) and outcome.kind in _IN_DOUBT:
            await self._require_health(request, outcome, called_for(outcome.text, adapted))
            outcome = await self._ask(request, set())
        if isinstance(outcome, Reply):
            self._failures = 0
            return outcome
        self._stop_if_hopeless(outcome)
        if outcome.kind in _WORTH_RETRYING:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                await self._require_health(request, outcome)
                self._failures = 0
        return Reply(status=_STATUSES.get(outcome.kind, "transport"), detail=outcome.detail)

    async def _first_check(self, request: Request) -> Reply:
        named: set[str] = set()
        outcome = await self._ask(request, named)
        if _is_rejection(outcome):
            await self._meter.pause(_BEFORE_A_REPEAT)
            outcome = await self._ask(request, named)
        if _is_rejection(outcome):
            outcome = await self._guess(request, named) or outcome
        if isinstance(outcome, Reply):
            return outcome
        self._stop_if_hopeless(outcome, checking=True)
        if outcome.kind in ("out-of-tokens", "prompt-too-long", "refused"):
            return Reply(status=_STATUSES[outcome.kind], detail=outcome.detail)
        if outcome.kind == "rejected":
            raise SetupError(
                f"{self._name} refuses the request ({outcome.detail}). Check the model's name, and "
                "any setting that it names: --max-tokens, --reasoning-effort or extra."
            )
        if outcome.kind in ("unreachable", "bad-response"):
            raise self._no_reply(outcome)
        raise self._keeps_failing(outcome)

    async def _guess(self, request: Request, named: set[str]) -> Reply | None:
        """Do without one setting after another, for a server that does not say which it refuses."""
        known = set(self._adapted)
        for guess in GUESSES:
            if isinstance(reply := await self._ask(request, named | guess), Reply):
                # The refusals may only have passed, as they do once a model has loaded.
                guessed, self._adapted = self._adapted, known
                if isinstance(plain := await self._ask(request, named), Reply):
                    return plain
                self._adapted = guessed
                return reply
        return None

    async def _require_health(
        self, failed: Request, failure: Failure, wanted: str | None = None
    ) -> None:
        """Stop the run, unless the server answers something that is sent from now on.

        If the failure called for an adaptation (`wanted`), the check is sent with the failed
        request's settings. They are given up only if the check is refused for them too.
        """
        if self._check is None:
            self._stop_if_hopeless(failure, checking=True)
            raise self._keeps_failing(failure)
        since = time.monotonic()
        await self._meter.pause(_BEFORE_A_REPEAT)  # Other calls may show it for nothing.
        async with self._checking:
            if wanted in self._adapted or (not wanted and self._last_answered > since):
                return
            check = replace(self._check, logprobs=failed.logprobs, temperature=failed.temperature)
            outcome = await self._ask(check, set(), few_retries=True)
            if isinstance(outcome, Failure) and outcome.kind != "out-of-tokens":
                self._stop_if_hopeless(outcome, checking=True)
                raise self._keeps_failing(outcome)

    async def _ask(
        self, request: Request, trying: set[str], few_retries: bool = False
    ) -> Reply | Failure:
        """Try until a reply comes or the retries are used up.

        Settings that refusals of a check name are added to `trying`. They are kept only if a reply
        follows, since a refusal may mention one by chance.
        """
        failures = retries = timeouts = 0
        refused_once, answered = False, self._last_answered
        while True:
            adapted = self._adapted | trying
            outcome = await self._send(request, adapted)
            if isinstance(outcome, Reply):
                return self._learn(replace(outcome, timeouts=timeouts), adapted)
            may_adapt = outcome.kind == "rejected" and request.purpose == "check"
            if may_adapt and (note := called_for(outcome.text, adapted)):
                if refused_once:  # One refusal may be a passing one.
                    trying.add(note)
                refused_once = not refused_once
                continue
            wait = outcome.wait or 0.0
            if retries >= self._retries(outcome, request, few_retries) or wait > _LONGEST_WAIT:
                return outcome
            failures += 1
            if outcome.kind == "timeout":
                timeouts += 1
            if outcome.kind == "busy":
                self._not_before = max(self._not_before, time.monotonic() + wait)
            # Being told to slow down while others are served is a queue, and uses up no retry.
            if outcome.kind != "busy" or self._last_answered == answered:
                retries += 1
            answered = self._last_answered
            await self._meter.pause(max(wait, _backoff(outcome, failures)), outcome.detail)

    def _retries(self, failure: Failure, request: Request, few: bool) -> int:
        if failure.kind not in _WORTH_RETRYING:
            return 0
        if request.purpose == "check" and failure.kind in ("unreachable", "timeout"):
            few = True
        if few or failure.kind == "bad-response":
            return min(self._model.retries, _FEW_RETRIES)
        return self._model.retries

    async def _send(self, request: Request, adapted: set[str]) -> Reply | Failure:
        prompt, reply = request.most_tokens()
        tokens = prompt + self._model.longest_reply(reply)
        if wait := max(self._requests.book(1), self._tokens.book(tokens)):
            await self._meter.pause(wait)
        entered = await self._throttle.enter()
        strained = False
        try:
            while (wait := self._not_before - time.monotonic()) > 0:
                await self._meter.pause(wait)
            held = await self._meter.reserve(request)
            sent = time.monotonic()
            try:
                outcome, usage, longest = await self._sender.send(request, adapted)
            except BaseException:
                self._meter.settle(held, None, replied=False)
                raise
            if longest:
                held = self._meter.widen(held, longest)
            self._meter.settle(held, usage, replied=isinstance(outcome, Reply))
            if isinstance(outcome, Reply):
                self._last_answered = max(self._last_answered, sent)
            else:
                strained = outcome.kind in ("busy", "timeout")
                # A refused check may only be finding out which settings the server takes.
                if request.purpose != "check" or outcome.kind != "rejected":
                    self._meter.failed(outcome.detail)
            return outcome
        finally:
            self._throttle.leave(entered, strained)

    def _learn(self, reply: Reply, adapted: set[str]) -> Reply:
        """Keep the adaptations that led to a reply, and record them in it."""
        if starts_inside_thinking(reply.text):
            adapted = adapted | {THINKS_UNMARKED}
        elif THINKS_UNMARKED in self._adapted and reply.cut_short and reply.status == "ok":
            reply = replace(reply, text="", thinking=reply.text, status="out-of-tokens")
        if adapted:
            self._adapted = in_force(self._adapted | adapted)
            reply = replace(reply, adapted=(*sorted(in_force(adapted)), *reply.adapted))
        return reply

    def _stop_if_hopeless(self, failure: Failure, checking: bool = False) -> None:
        model, kind, detail = self._model, failure.kind, failure.detail
        if kind == "key" or (kind == "forbidden" and checking):
            variable = model.key_variable
            fix = f"Check {variable}." if variable else "Name its variable: --key-env."
            if model.headers and not variable:
                fix = "Check its headers."
            raise SetupError(f"{self._name} wants a valid key ({detail}). {failure.fix or fix}")
        if kind == "model":
            raise SetupError(
                f"{self._name}: no such model ({detail}). Check the name, or pull it first."
            )
        if kind == "path":
            raise self._no_reply(failure)
        if kind == "quota":
            raise BackendError(
                f"{self._name}: the quota is spent ({detail}). Add credit, or raise the limit."
            )
        if kind in _WORTH_RETRYING and (failure.wait or 0) > _LONGEST_WAIT:
            raise BackendError(
                f"{self._name} asks for a wait of {failure.wait:.0f} s ({detail}). Come back then."
            )

    @property
    def _name(self) -> str:
        return f"{self._model.name} at {self._model.url}"

    def _no_reply(self, failure: Failure) -> SetupError:
        return SetupError(
            f"{self._name} gave no reply ({failure.detail}). Check that the server is running, "
            "the model's name, and --base-url, which usually ends in /v1."
        )

    def _keeps_failing(self, failure: Failure) -> BackendError:
        fix = "Check the server, and your account with it."
        if failure.kind == "timeout":
            fix = "Check the server, or raise --timeout."
        return BackendError(f"{self._name} keeps failing ({failure.detail}). {fix}")

    async def close(self) -> None:
        """Close the connections."""
        await self._sender.close()


def _is_rejection(outcome: Reply | Failure) -> bool:
    return isinstance(outcome, Failure) and outcome.kind == "rejected"


def _backoff(failure: Failure, failures: int) -> float:
    """Seconds before the next try. For a busy server, eight of them outlast a limit per minute."""
    first = 0.5 if failure.kind == "busy" and failure.wait is None else 0.25
    return float(min(30, first * 2 ** min(failures - 1, 10)) * random.uniform(0.7, 1))
