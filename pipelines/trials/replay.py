"""When two requests are the same one, and if they are not, what differs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..proxy.naming import CHANGING, shared_start, spaced
from ..wire.calls import Json
from ..wire.editing import map_values

# Settings that change nothing in a reply's words.
_IDLE = (
    *("stream", "stream_options", "store", "metadata", "user", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention"),
)
_AROUND = 24  # Characters that are shown on each side of a difference.
_LONGEST_SHOWN = 80


def canonical(body: Json) -> Json:
    """A request without idle settings. Its tool calls are numbered, as their ids may be random."""
    numbers: dict[str, int] = {}

    def number(identifier: Any) -> int:
        return numbers.setdefault(str(identifier), len(numbers))

    def plain(item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        item = dict(item)
        for key in ("call_id", "tool_call_id"):
            if key in item:
                item[key] = number(item[key])
        if item.get("tool_calls"):
            item["tool_calls"] = [
                each | {"id": number(each.get("id"))} for each in item["tool_calls"]
            ]
        if {"content", "arguments", "output"} & set(item) and item.get("type") != "reasoning":
            item.pop("id", None)
        return item

    kept = {key: value for key, value in body.items() if key not in _IDLE}
    for key in ("messages", "input"):
        if isinstance(kept.get(key), list):
            kept[key] = [plain(item) for item in kept[key]]
    return kept


def masked_body(body: Json, masks: Sequence[str]) -> Json:
    """A request with whatever the masks fit taken out of its texts."""

    def mask(value: Any) -> Any:
        for pattern in masks if isinstance(value, str) else ():
            value = re.sub(pattern, "\0", value)
        return value

    return dict(map_values(body, mask)) if masks else body


def likeness_of(body: Json, masks: Sequence[str]) -> str:
    """A request as text that is equal for requests that should share a reply."""
    return json.dumps(masked_body(canonical(body), masks), sort_keys=True, ensure_ascii=False)


class Difference(NamedTuple):
    """Why a request was not found among those of an earlier run.

    Attributes:
        nearest: The position of the earlier request that is most like it, if there is one.
        masks: Patterns under which the two would be the same; empty if there are none.
    """

    text: str
    nearest: int | None = None
    masks: tuple[str, ...] = ()


def difference(body: Json, earlier: Sequence[Json], masks: Sequence[str]) -> Difference:
    """How a request differs from the most similar of some earlier ones."""
    if not earlier:
        return Difference("the earlier run made no such call")
    new = _leaves(masked_body(canonical(body), masks))
    olds = [_leaves(masked_body(canonical(each), masks)) for each in earlier]
    nearest = max(range(len(olds)), key=lambda at: _likeness(olds[at], new))
    old = olds[nearest]
    places = [place for place in old | new if old.get(place) != new.get(place)]
    if not places:
        return Difference("the earlier run made this call less often", nearest)
    if sorted(re.findall(r"\w+", " ".join(old.values()))) == sorted(
        re.findall(r"\w+", " ".join(new.values()))
    ):
        text = f"{places[0]} has the same parts in another order. Join parallel work in a fixed one"
        return Difference(text, nearest)
    if old.keys() != new.keys():
        return Difference(f"only one of the two runs sent {min(old.keys() ^ new.keys())}", nearest)

    found: dict[str, str] = {}
    for place in places:
        found |= _masks_for(old[place], new[place])
    fixed = all(_same_under(old[place], new[place], list(found.values())) for place in places)
    was, now = _differing(old[places[0]], new[places[0]])
    kinds = f" ({', '.join(dict.fromkeys(filter(CHANGING.get, found)))})".replace(" ()", "")
    text = f"{places[0]} had {was!r}, and then {now!r}{kinds}"
    return Difference(text, nearest, tuple(found.values()) if fixed else ())


def _leaves(body: Json) -> dict[str, str]:
    def walk(data: Any, place: str) -> Iterator[tuple[str, str]]:
        if isinstance(data, dict):
            for key, item in data.items():
                yield from walk(item, f"{place}.{key}")
        elif isinstance(data, list):
            for at, item in enumerate(data):
                yield from walk(item, f"{place}[{at}]")
        else:
            yield place.lstrip("."), str(data)

    return dict(walk(body, ""))


def _likeness(old: dict[str, str], new: dict[str, str]) -> float:
    def shared(one: str, other: str) -> float:
        start = shared_start(one, other)
        end = shared_start(one[::-1], other[::-1])
        return min(1.0, (start + end) / max(len(one), len(other), 1))

    alike = sum(1 + shared(old[place], new[place]) for place in old.keys() & new.keys())
    return alike / len(old.keys() | new.keys())


def _same_under(one: str, other: str, masks: Sequence[str]) -> bool:
    return masked_body({"": one}, masks) == masked_body({"": other}, masks)


def _masks_for(one: str, other: str) -> dict[str, str]:
    """By what they are for, the patterns that cover what differs between two texts."""
    found: dict[str, str] = {}
    for kind, pattern in CHANGING.items():
        left = [masked_body({"": text}, list(found.values()))[""] for text in (one, other)]
        if re.findall(pattern, left[0]) != re.findall(pattern, left[1]):
            found[kind] = pattern
    if not _same_under(one, other, list(found.values())):
        # Some other word changes. Its label is the only safe way to know it again.
        start = one[: shared_start(one, other)]
        if label := re.search(r"[A-Za-z_]{2,}[ :=#\"'(\[]{1,4}(?=[\w.-]*$)", start):
            found[label[0]] = re.escape(label[0]) + r"[\w.-]+"
    return found


def _differing(one: str, other: str) -> tuple[str, str]:
    start = max(0, shared_start(one, other) - _AROUND)
    after = max(0, shared_start(one[::-1], other[::-1]) - _AROUND)
    was, now = (spaced(text[start : len(text) - after][:_LONGEST_SHOWN]) for text in (one, other))
    return was, now
