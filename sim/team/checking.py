"""The checker's and the embedder's part: answering what guards and S(o) ask."""

from __future__ import annotations

from collections.abc import Sequence

from ...agents import Message, Request, Stance, Turn
from ...agents.forms.form import Rules
from ...agents.forms.written import Written
from ...agents.prompts import fill
from ...agents.requests import UNREAD
from ...base.errors import SetupError
from ...guards.check import Ask
from .episode import Use
from .queries import put_query
from .requesting import Requester
from .resumable import Resumable, together

Numbers = tuple[float, ...]


def numbers(requester: Requester, asks: Sequence[Ask], use: Use) -> Resumable[list[Numbers]]:
    """Put a guard's questions. A failed one gives no numbers."""
    return (yield from together([_numbers(requester, ask, use) for ask in asks]))


def _numbers(requester: Requester, ask: Ask, use: Use) -> Resumable[Numbers]:
    setup = requester.setup
    if ask.purpose == "embed":
        embedder = setup.embedder
        request = Request(embedder.identity, "embed", "", ask.text, 0, keyed_as=embedder.keyed_as)
        (reply,) = yield from requester.send([request], use)
        return reply.vector
    if isinstance(setup.form, Written):
        return (yield from _right_or_wrong(requester, setup.form, ask, use))
    return (yield from _checkers_stance(requester, ask, use)).probabilities


def _right_or_wrong(requester: Requester, form: Written, ask: Ask, use: Use) -> Resumable[Numbers]:
    """Where there are no options: the checker's shares for a message being right, and wrong."""
    setup, key = requester.setup, requester.episode.trial.key
    feature = "support" if ask.purpose == "support" else "" if ask.text else "blind-verifier"
    if why := form.lacks.get(feature):
        raise SetupError(f"A guard asked for '{feature}', which {form.name} cannot have: {why}.")
    if query := form.vetting(ask.text, ask.answer or "", key, setup.prompts):
        seed = requester.draw(None, 0, "verify")
        verdict = yield from put_query(setup, query, "verify", seed, requester.send, use)
        return verdict.probabilities if verdict else ()
    own = yield from _checkers_stance(requester, ask, use)
    if own.status != "ok":
        return ()
    agrees = ask.answer is None or form.agree(own.said, ask.answer, setup.rules.tolerance)
    return float(agrees), float(not agrees)


def _checkers_stance(requester: Requester, ask: Ask, use: Use) -> Resumable[Stance]:
    form, shown = requester.setup.form, requester.episode.trial.shown
    for attempt in (0, *requester.reasks):
        request = _request(requester, ask, attempt)
        replies = yield from requester.send([request], "reask" if attempt else use)
        rules = Rules(requester.setup.prompts, "logprobs", answer_first=bool(request.lead))
        if isinstance(form, Written):  # A guard's verdict must not rest on the key.
            stance = form.found(replies[0], shown, rules)
        else:
            stance = yield from requester.read(replies, rules)
        if stance.status not in UNREAD:
            break
    return stance


def _request(requester: Requester, ask: Ask, attempt: int) -> Request:
    prompts, question = requester.setup.prompts, requester.episode.trial.shown
    parts = [prompts.show(question)]
    if ask.purpose == "support":
        system, lead = prompts.reader, "The answer is"
        parts.append(fill(prompts.support, text=ask.text))
    else:
        system, lead = f"{prompts.system} {requester.format}", requester.lead
        if ask.text:
            parts.append(fill(prompts.verify, text=ask.text))
        parts.append(prompts.ask)
    prompt = "\n\n".join(filter(None, parts))
    inbox = (Message(None, ask.answer, ask.text),) if ask.text else ()
    # One checker serves the whole team, so a message that many hear is checked once.
    turn = Turn(question, prompt, requester.draw(None, 0, ask.purpose, attempt), inbox=inbox)
    return requester.request(
        requester.setup.checker,
        ask.purpose,
        system,
        turn,
        seed=turn.seed,
        lead=lead,
        answer_only=bool(inbox),
    )
