"""Hashes and draws. Stored runs depend on these, so their results must never change."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """A hash of plain data that is the same in every process and release."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def draw(*parts: object) -> int:
    """A stable random number below 2**63."""
    return int(digest(*parts)[:16], 16) >> 1


def folder_stamp(folder: Path) -> str:
    """Tell one set of weights in a folder from another, without reading all of them."""
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*.safetensors"), *folder.glob("model.bin")]):
        size = file.stat().st_size
        digest.update(f"{file.name}{size}".encode())
        with file.open("rb") as stream:
            for part in range(64):
                stream.seek(size * part // 64)
                digest.update(stream.read(4096))
    return digest.hexdigest()[:12]
