"""The conversations that a server keeps under ``previous_response_id``.

The server remembers a reply as it wrote it. A chain that was left to the server would silently lose
a plant or a flag, so the proxy remembers replies as they were delivered, and writes the chain out.
"""

from __future__ import annotations

from typing import NamedTuple

from .calls import Call, Json
from .responses import Responses, items_of


class _Link(NamedTuple):
    items: list[Json]  # All that was heard and said, up to and with one response.
    edited: bool  # Whether any of it differs from what the server holds.


class History:
    """One conversation's responses."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._items: dict[str, Json] = {}
        self._edited: set[str] = set()  # The ids of the items of edited responses.

    def is_edited(self, call: Call) -> bool:
        """Whether a call goes on from something that the server remembers otherwise."""
        if not isinstance(call.wire, Responses):
            return False
        link = self._links.get(str(call.body.get("previous_response_id")))
        named = {str(item.get("id")) for item in items_of(call.body)}
        return bool(link and link.edited) or bool(named & self._edited)

    def written_out(self, call: Call) -> Call:
        """A call that holds its whole conversation. One that began elsewhere keeps its link."""
        if not isinstance(call.wire, Responses):
            return call
        body = dict(call.body)
        items = [self._resolved(item) for item in items_of(body)]
        if link := self._links.get(str(body.get("previous_response_id"))):
            del body["previous_response_id"]
            items = [*link.items, *items]
        return call.with_body(body | {"input": self._cut_loose(items)})

    def _resolved(self, item: Json) -> Json:
        is_reference = item.get("type") == "item_reference" or set(item) == {"id"}
        return self._items.get(str(item.get("id")), item) if is_reference else item

    def _cut_loose(self, items: list[Json]) -> list[Json]:
        """Drop the ids of edited items, and the reasoning that led to their unedited words."""
        loose = []
        for item in items:
            if str(item.get("id")) not in self._edited:
                loose.append(item)
            elif item.get("type") == "message" and isinstance(item.get("content"), list):
                words = "".join(part.get("text") or "" for part in item["content"])
                loose.append({"role": "assistant", "content": words})
            elif item.get("type") != "reasoning":
                loose.append({key: item[key] for key in item if key != "id"})
        return loose

    def remember(self, whole: Call, reply: Json, *, edited: bool, after_edit: bool) -> None:
        """Keep a response as it was delivered.

        Args:
            whole: The call that it answers, from `written_out`.
            reply: The response.
            edited: Whether the server wrote it otherwise.
            after_edit: Whether anything earlier in its chain was edited.
        """
        if not isinstance(whole.wire, Responses):
            return
        named = {str(item["id"]): item for item in reply["output"] if item.get("id")}
        self._items |= named
        if edited:
            self._edited.update(named)
        if not whole.body.get("previous_response_id"):  # Otherwise its start is not known here.
            items = [*items_of(whole.body), *reply["output"]]
            self._links[str(reply.get("id"))] = _Link(items, edited or after_edit)
