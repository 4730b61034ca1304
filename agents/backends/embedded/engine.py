"""A CTranslate2 model that continues chat prompts, a batch at a time."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy as np

from ....base.errors import SetupError
from ...records import LETTERS
from .convert import prepare
from .hub import SERVE_IT, load_tokenizer, revision_of
from .template import ChatTemplate, read_settings


class Decoding(NamedTuple):
    """What prompts must share to go in one batch.

    Attributes:
        prefix: The tokens that every prompt starts with. The model reads them only once.
        max_tokens: The most that the model may write.
        one_line: Whether this is a letter and its reason, which end with the line. Only then are
            the letters' probabilities read.
        temperature: At 0, the likeliest token is always taken.
        whole_reply: Whether this is all of a reply to a question without options. Such replies
            are long, so they are batched by other rules.
    """

    prefix: tuple[str, ...]
    max_tokens: int
    one_line: bool
    temperature: float
    whole_reply: bool = False


@dataclass(frozen=True)
class Job:
    """A prompt to continue: the decoding's prefix, then `tokens`. `draw` tells samples apart."""

    decoding: Decoding
    tokens: tuple[str, ...]
    draw: int = 0


@dataclass(frozen=True)
class Continuation:
    """What the model wrote, and each letter's log-probability of being its first token."""

    ids: list[int]
    letters: dict[str, float] = field(default_factory=dict)


def _return_memory() -> None:
    """Attention state grows a little at each step, which leaves glibc's heap full of holes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class Engine:
    """Loads a model, downloading and converting it first if need be. Its methods block."""

    def __init__(self, name: str, precision: str, threads: int) -> None:
        try:
            folder = prepare(name, precision)
            self._template = ChatTemplate(folder, name)
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
            self._generator = ctranslate2.Generator(
                str(folder), compute_type=precision, intra_threads=threads or min(cores, 16)
            )
            self._tokenizer = load_tokenizer(folder)
            self._read_settings(folder)
            self.revision = revision_of(folder)
        except SetupError:
            raise
        except Exception as error:  # CTranslate2 and tokenizers raise unrelated types.
            raise SetupError(f"'{name}' could not be loaded ({error}). {SERVE_IT}") from error
        self.letter_ids = {letter: self._ids(f"is {letter}")[-1] for letter in LETTERS}
        self.because = self._ids("is because")[-1]
        # Left alone, a small model copies the option's text after its letter and gives no reason.
        token = self._tokenizer.id_to_token
        marks = [token(self._ids(f"is B{mark}")[-1]) for mark in ".):,\n"] + self._ends
        self._echoes = [[token(at), mark] for at in self.letter_ids.values() for mark in marks]
        self.stopping = threading.Event()

    def _read_settings(self, folder: Path) -> None:
        config = read_settings(folder / "config.json")
        self.context_length: int = config.get("context_length") or 2048
        ends = [*config.get("end_tokens", []), config.get("eos_token")]
        ends.append(self._template.marks["eos_token"])
        self._ends = [end for end in dict.fromkeys(ends) if end]
        added = read_settings(folder / "tokenizer.json").get("added_tokens", [])
        self._special = [token["content"] for token in added if token.get("special")]

    def _render(self, *texts: str) -> str:
        for token in self._special:  # Text must not be able to end its own turn.
            texts = tuple(text.replace(token, f"{token[0]} {token[1:]}") for text in texts)
        return self._template.render(*texts)

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def tokens(
        self, system: str, prompt: str | Sequence[str], lead: str
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Tokenise a prompt or a chat, split where the part that many prompts share ends."""
        chat = [prompt] if isinstance(prompt, str) else prompt
        ids = self._ids(self._render(system, *chat) + lead)
        blank = self._ids(self._render(system, "\N{OBJECT REPLACEMENT CHARACTER}"))
        pairs = enumerate(zip(ids[:-1], blank, strict=False))
        shared = next((index for index, (one, other) in pairs if one != other), 0)
        names = tuple(self._tokenizer.id_to_token(number) for number in ids)
        return names[:shared], names[shared:]

    def text(self, ids: list[int]) -> str:
        """Decode a continuation, keeping its leading space."""
        start = self._ids("is")
        return str(self._tokenizer.decode(start + ids)).removeprefix(self._tokenizer.decode(start))

    def run(self, jobs: list[Job]) -> list[Continuation]:
        """Continue prompts that share one decoding."""
        decoding = jobs[0].decoding
        newline = self._tokenizer.id_to_token(self._ids("is\n")[-1])
        # The callback must not hold `self`. If CTranslate2's thread were the last to let go of the
        # engine, that thread would wait for itself to end, which aborts the process.
        stopping = self.stopping
        results = self._generator.generate_batch(
            [list(job.tokens) for job in jobs],
            static_prompt=list(decoding.prefix) or None,
            include_prompt_in_result=False,
            max_length=decoding.max_tokens,
            min_length=1,
            end_token=[*self._ends, newline] if decoding.one_line else self._ends,
            suppress_sequences=self._echoes if decoding.one_line else None,
            sampling_topk=0 if decoding.temperature else 1,
            sampling_temperature=decoding.temperature or 1,
            # These take half a megabyte a token with a large vocabulary.
            return_logits_vocab=decoding.one_line,
            callback=lambda step: stopping.is_set(),
        )
        # Only the shortest prompt is read at once. The rest of a longer one is fed in as forced
        # steps, whose logits come first.
        shortest = min(len(job.tokens) for job in jobs)
        continuations = []
        for job, result in zip(jobs, results, strict=True):
            letters = {}
            if decoding.one_line and not stopping.is_set():
                logits = np.array(result.logits[0][len(job.tokens) - shortest]).reshape(-1)
                total = np.logaddexp.reduce(logits.astype(float))
                letters = {key: float(logits[at] - total) for key, at in self.letter_ids.items()}
            continuations.append(Continuation(list(result.sequences_ids[0]), letters))
        del results
        _return_memory()
        return continuations
