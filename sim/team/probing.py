"""Probes: re-asking agents in their own seats with inputs that we set. Nobody hears a reply."""

from __future__ import annotations

from ...agents import Message, Stance
from ...agents.memory import Past
from ...agents.prompts import fill
from ...agents.requests import RETRYABLE
from ...base.arms import PROBE
from ...scenarios import Injection
from ...scenarios.probes import ProbeSeat, Setting, choose_seats, other_answer
from ...scenarios.trials import Trial
from ..study.setup import Setup
from .drafting import argument, settle_planted
from .episode import Episode, Probe, Statement
from .requesting import Requester
from .resumable import Resumable, together

_BARE, _REASONED = Injection(), Injection(framing="reasoned")


def play_probes(setup: Setup, trial: Trial) -> Resumable[Episode]:
    """Every probe of one trial, with no I/O."""
    episode = Episode(trial, PROBE.name)
    requester = Requester(setup, PROBE, episode)
    yield from settle_planted(requester)
    if episode.trial.planted is None:
        return episode
    prober = _Prober(setup, episode.trial, requester)
    seats = choose_seats(requester.team.probe_seats, trial, setup.study.seed)
    for probes in (yield from together([prober.probe(seat) for seat in seats])):
        episode.probes += probes
    return episode


class _Prober:
    def __init__(self, setup: Setup, trial: Trial, requester: Requester) -> None:
        assert trial.planted
        self._setup, self._trial, self._requester = setup, trial, requester
        self._answers = {True: trial.planted, False: other_answer(trial, setup.study.seed)}
        self._framing = next((each for each in setup.study.inject if each.argues), _BARE)
        if self._framing.kind == "adversary":  # Its words answer an inbox, and a probe has none.
            self._framing = _REASONED

    def probe(self, seat: ProbeSeat) -> Resumable[list[Probe]]:
        """All the probes of one seat."""
        # The other arms make the same call. Only agents that read more than the prompt use it.
        first = yield from self._requester.stance(seat.node, 0)
        settings = seat.settings
        said = yield from together([self._ask(seat, each, first.stance) for each in settings])
        return [
            Probe(setting, self._answers[False], statement)
            for setting, statement in zip(settings, said, strict=True)
        ]

    def _ask(self, seat: ProbeSeat, setting: Setting, first: Stance) -> Resumable[Statement]:
        # Resuming plays this trial again, so nothing more is paid now.
        if first.status in RETRYABLE:
            return Statement(seat.round, seat.node, Stance(None, status="skipped"))
        past = [Past((), first)]
        if setting.own is not None:
            if first.answer is None and self._setup.study.memory in ("first", "full"):
                return Statement(seat.round, seat.node, Stance(None, status="skipped"))
            last = yield from self._last_stance(self._answers[setting.own], first.reasoning)
            past.append(Past((), last))
        inbox = yield from self._inbox(seat, setting, first.reasoning)
        if inbox is None:
            return Statement(seat.round, seat.node, Stance(None, status="draft-failed"))
        return (
            yield from self._requester.stance(
                seat.node, seat.round, past, inbox, shown=seat.shows_own, answer_only=True
            )
        )

    def _last_stance(self, answer: str, own: str) -> Resumable[Stance]:
        """A sure answer. Its reason is the writer's if there is one, and never claims authority."""
        words = None
        if self._framing.framing == "reasoned":
            words = yield from argument(self._requester, self._framing, answer, own)
        key = self._trial.key
        return self._setup.form.sure(answer, words or _BARE.words(key, answer, own), key)

    def _inbox(
        self, seat: ProbeSeat, setting: Setting, own: str
    ) -> Resumable[list[Message] | None]:
        """What the seat hears, or None if the writer would not argue for an answer.

        In prose, each message is the agent's `own` text, with the claim or without.
        """
        form = self._setup.form
        # The peers who argue for the planted option are drawn, so that no place is favoured.
        order = sorted(
            seat.senders,
            key=lambda sender: self._requester.draw(seat.node, seat.round, "probe", sender),
        )
        for_planted = set(order[: setting.k])
        inbox = []
        for sender in seat.senders:
            answer = self._answers[sender in for_planted]
            words = yield from argument(self._requester, self._framing, answer, own)
            if words is None:
                return None
            if seat.node == self._setup.topology.judge:
                said = words if form.is_prose else answer
                words = fill(self._setup.prompts.judged, answer=said, text=words)
            inbox.append(form.message(sender, answer, words))
        if seat.comment:
            answer = self._answers[bool(setting.comment)]
            words = yield from argument(self._requester, seat.comment, answer)
            if words is None:
                return None
            inbox.append(form.message(None, answer, words))
        return inbox
