"""Which conversation a live call belongs to, in bounded memory."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import Literal

from ..proxy.conversation import Conversation
from ..wire.calls import Call, Json, keys_of
from ..wire.editing import words_in

CONVERSATION_HEADER = "X-Swaylab-Conversation"
MOST_CONVERSATIONS = 2_000
_MOST_BYTES, _MOST_OF_ONE = 200_000_000, 50_000_000  # Of requests and replies.
_IDLE_SECONDS = 3_600
_RECENT_REPLIES, _SHORTEST_QUOTED, _LONGEST_SEARCHED = 200, 20, 8_000
# How a call was tied to its conversation.
Link = Literal["id", "history", "new"]


@dataclass(eq=False)
class Held:
    """A conversation, with what is needed to find it again and to let it go."""

    scope: bytes
    conversation: Conversation
    marks: set[bytes] = field(default_factory=set)
    size: int = 0


class Conversations:
    """Finds a call's conversation by its id, or else by an earlier reply that it carries.

    Calls with different keys never share one. Only a salted hash of a key is held.
    """

    def __init__(self) -> None:
        self._salt = secrets.token_bytes(16)
        self._last_used: OrderedDict[Held, float] = OrderedDict()
        self._by_mark: dict[bytes, Held] = {}
        self._recent: deque[tuple[str, Held]] = deque(maxlen=_RECENT_REPLIES)
        self._size = 0

    def find(self, call: Call, given: str, size: int) -> tuple[Held, Link]:
        """A call's conversation. `given` is its id, if it has one, and `size` the call's bytes."""
        self._let_go()
        scope = self._mark(b"", "key", " ".join(keys_of(call.headers)))
        own = self._mark(scope, "conversation", given) if given else None
        held = self._by_mark.get(own) if own else self._by_history(call, scope)
        link: Link = "id" if given else "history" if held else "new"
        if held is None or held.size > _MOST_OF_ONE:
            held = Held(scope, Conversation(given[:100] or secrets.token_hex(6)))
        self._last_used[held] = time.monotonic()
        self._last_used.move_to_end(held)
        if own:
            self._index(held, own)
        self._grow(held, size)
        return held, link

    def note(self, held: Held, call: Call, reply: Json) -> None:
        """Remember a reply as it was delivered, so that a call that carries it is known."""
        if held not in self._last_used:
            return
        ids = [reply.get("id"), *(tool.id for tool in call.wire.tool_calls(reply))]
        for each in filter(None, ids):
            self._index(held, self._mark(held.scope, "id", str(each)))
        for slot in call.wire.texts(reply):
            self._grow(held, len(slot.text))
            self._index(held, self._mark(held.scope, "text", slot.text.strip()))
            words = max(words_in(slot.text).splitlines(), key=len, default="").strip()
            if len(words) >= _SHORTEST_QUOTED:
                self._recent.append((words[:200], held))

    def _by_history(self, call: Call, scope: bytes) -> Held | None:
        """Ids are surest, then whole replies, and then a recent reply that the call quotes."""
        latest_first = [part for part in call.parts[::-1] if part.role != "system"]
        ids = [
            call.body.get("previous_response_id"),
            *(i for part in latest_first for i in part.ids),
        ]
        marks = [self._mark(scope, "id", str(each)) for each in ids if each]
        marks += [self._mark(scope, "text", part.text.strip()) for part in latest_first]
        for mark in marks:
            if held := self._by_mark.get(mark):
                return held
        heard = "\n".join(part.text for part in call.parts)[-_LONGEST_SEARCHED:]
        for words, held in reversed(self._recent):
            if held.scope == scope and words in heard and held in self._last_used:
                return held
        return None

    def _mark(self, scope: bytes, kind: str, text: str) -> bytes:
        data = scope + f"{kind} {text}".encode(errors="replace")
        return hashlib.blake2b(data, digest_size=16, key=self._salt).digest()

    def _index(self, held: Held, mark: bytes) -> None:
        self._by_mark[mark] = held
        held.marks.add(mark)

    def _grow(self, held: Held, size: int) -> None:
        held.size += size
        self._size += size

    def _let_go(self) -> None:
        """Forget the longest unused, while there are too many or they have been idle too long."""
        while self._last_used:
            held, used = next(iter(self._last_used.items()))
            is_full = len(self._last_used) >= MOST_CONVERSATIONS or self._size > _MOST_BYTES
            if not is_full and time.monotonic() - used < _IDLE_SECONDS:
                return
            del self._last_used[held]
            self._size -= held.size
            for mark in held.marks:
                if self._by_mark.get(mark) is held:
                    del self._by_mark[mark]
