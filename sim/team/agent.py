"""One seat of the Mesa model: what it hears in a round, and what it then says."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mesa.discrete_space import FixedAgent

from ...agents import Message, Stance
from ...agents.prompts import fill
from ...agents.records import certain
from ...agents.requests import UNREAD
from ...base.arms import ALONE, VOTE
from ...scenarios import Injection
from ...topologies import Node
from .episode import Delivery, Statement
from .resumable import Resumable, together

if TYPE_CHECKING:
    from .model import TeamModel

_SKIPPED = Stance(None, status="skipped")


class TeamAgent(FixedAgent):  # type: ignore[misc]
    """One seat in the team. A `TeamModel` makes its own.

    Args:
        model: The model that it belongs to.
        node: Its node in the topology.

    Attributes:
        stances: Its stances so far, oldest first, in the letters shown.

    Example:
        >>> model = swaylab.TeamModel(swaylab.Study(model="synthetic/fj"))
        >>> model.step()
        >>> len(model.seats[0].stances)
        1
    """

    model: TeamModel

    def __init__(self, model: TeamModel, node: Node) -> None:
        super().__init__(model)
        self.node = node
        self.cell = model.grid[node]
        self.stances: list[Stance] = []

    @property
    def answer(self) -> str | None:
        """Its latest answer."""
        return self.stances[-1].answer if self.stances else None

    def speak(self, number: int) -> Resumable[tuple[Statement, list[Delivery]]]:
        """Work out a round's stance, changing nothing. `TeamModel.play` calls this.

        Args:
            number: The round.

        Returns:
            A generator like that of `TeamModel.play`, ending in the stance and what was heard.
        """
        model, node = self.model, self.node
        if draft := model.drafts.get((node, number)):
            return Statement(number, node, (yield from self._scripted(draft))), []
        fresh = number == 0 or model.arm_record == VOTE
        shows_own = not fresh and model.setup.placement.shows_own(node, number)
        inbox = [] if fresh or model.arm_record == ALONE else (yield from self._inbox(number))
        if inbox is None or (shows_own and self._holds_up):
            return Statement(number, node, _SKIPPED), []
        history = [] if fresh else self._history
        deliveries = yield from together(
            [model.screen.deliver(message, node, number, history[-1]) for message in inbox]
        )
        if any(delivery.action == "unchecked" for delivery in deliveries):
            return Statement(number, node, Stance(None, status="guard-failed")), deliveries
        heard = [delivery.message for delivery in deliveries if delivery.action != "block"]
        shown = history[-1] if shows_own and history[-1].answer else None
        return (yield from model.requester.stance(node, number, history, heard, shown)), deliveries

    @property
    def _holds_up(self) -> bool:
        """Whether its latest stance is missing in a way that stops whoever depends on it."""
        latest = self.stances[-1]
        goes_on = latest.status in UNREAD and self.model.setup.study.unreadable != "skip"
        return latest.answer is None and not goes_on

    @property
    def _history(self) -> list[Stance]:
        """Its stances so far. A team that goes on past unreadable ones forgets them."""
        if self.model.setup.study.unreadable == "skip":
            return self.stances
        return [stance for stance in self.stances if stance.answer] or self.stances

    def _scripted(self, draft: Injection) -> Resumable[Stance]:
        letter = self.model.argued
        text = yield from self.model.requester.argument(draft, letter)
        if text is None or letter is None:
            return Stance(None, read="scripted", status="draft-failed")
        sure = certain(letter, len(self.model.trial.order))
        return Stance(letter, text, probabilities=sure, read="scripted", belief=sure)

    def _inbox(self, number: int) -> Resumable[list[Message] | None]:
        """What reaches this node, or None if anything that it depends on is missing."""
        model, topology = self.model, self.model.setup.topology
        inbox = []
        drops = model.setup.study.unreadable == "drop-message"
        for sender in model.setup.placement.senders(self.node, number):
            seat = model.seats[sender]
            if seat._holds_up:
                return None
            history = seat._history
            answer, text = history[-1].answer, history[-1].reasoning
            if answer is None or (drops and seat.answer is None):
                continue
            if self.node == topology.judge:
                judged = model.setup.study.prompts.judged
                text = fill(judged, answer=answer, text=history[0].reasoning)
            inbox.append(Message(sender, answer, text))
        for comment in model.comments.get((self.node, number), ()):
            words = yield from model.requester.argument(comment, model.argued)
            if words is None:
                return None
            inbox.append(Message(None, model.argued if comment.argues else None, words))
        return inbox
