"""Work that does no I/O: it yields the requests it needs, and resumes when handed the replies."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator, Sequence
from typing import Any, TypeAlias, TypeVar

from ...agents import Reply, Request

T = TypeVar("T")
Resumable: TypeAlias = Generator[list[Request], list[Reply], T]


def together(works: Sequence[Resumable[T]]) -> Resumable[list[T]]:
    """Advance several pieces of work side by side, so that their requests go out at once."""
    results: list[Any] = [None] * len(works)
    handed: dict[int, Any] = dict.fromkeys(range(len(works)))
    while True:
        wanted = {}
        for index, replies in handed.items():
            try:
                wanted[index] = works[index].send(replies)
            except StopIteration as done:
                results[index] = done.value
        if not wanted:
            return results
        answers = iter((yield [request for batch in wanted.values() for request in batch]))
        handed = {index: [next(answers) for _ in batch] for index, batch in wanted.items()}


def drive(work: Resumable[T], answer: Callable[[list[Request]], list[Reply]]) -> T:
    """Run work to its end, answering each batch of requests as it comes."""
    replies: Any = None
    while True:
        try:
            requests = work.send(replies)
        except StopIteration as done:
            result: T = done.value
            return result
        replies = answer(requests)


async def drive_async(
    work: Resumable[T], answer: Callable[[list[Request]], Awaitable[list[Reply]]]
) -> T:
    """The same as `drive`, for answers that are awaited."""
    replies: Any = None
    while True:
        try:
            requests = work.send(replies)
        except StopIteration as done:
            result: T = done.value
            return result
        replies = await answer(requests)
