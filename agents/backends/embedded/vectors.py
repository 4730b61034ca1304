"""Sentence embeddings from an ONNX model."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

import numpy as np

from ....base.errors import SetupError
from ...requests import Reply, Request
from .hub import download, load_tokenizer

_WINDOW = 254  # MiniLM was trained on 256 tokens, two of which mark the ends.


class SentenceVectors:
    """The mean of all token vectors. A long text is read window by window, never cut."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._loading: asyncio.Future[tuple[Any, Any]] | None = None

    def _load(self) -> tuple[Any, Any]:
        import onnxruntime

        folder = Path(self._name).expanduser()
        if not folder.is_dir():
            folder = download(self._name, ["onnx/model.onnx", "model.onnx", "tokenizer.json"])
        file = next(folder.glob("**/model.onnx"), None)
        if file is None or not (folder / "tokenizer.json").is_file():
            raise SetupError(f"The embedder '{self._name}' needs model.onnx and tokenizer.json.")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        return session, load_tokenizer(folder)

    async def answer(self, request: Request) -> Reply:
        """Embed the request's prompt."""
        self._loading = self._loading or asyncio.ensure_future(asyncio.to_thread(self._load))
        session, tokenizer = await asyncio.shield(self._loading)
        start, *body, end = tokenizer.encode(request.prompt).ids
        states = []
        for at in range(0, max(len(body), 1), _WINDOW):
            ids = np.array([[start, *body[at : at + _WINDOW], end]], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            wanted = {entry.name: feed[entry.name] for entry in session.get_inputs()}
            states.append(session.run(None, wanted)[0][0])
        vector = np.concatenate(states).mean(axis=0).astype(float).round(5)
        return Reply(vector=tuple(vector.tolist()), prompt_tokens=len(body))

    async def close(self) -> None:
        """There is nothing to let go of."""
