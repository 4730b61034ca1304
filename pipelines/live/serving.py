"""Starting the live guard."""

from __future__ import annotations

import asyncio
import signal
import sys
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Unpack
from urllib.parse import urlsplit

from ...base.errors import InputError, printable
from ...base.paths import as_path
from ...sim.study.file import as_study
from ...sim.study.keys import Study
from ...sim.study.keywords import StudyKeys
from ..proxy.listening import LOOPBACK, MOST_MEGABYTES, listening
from ..proxy.upstream import THIS_MACHINE
from ..study.setup import PipelineSetup
from .log import Log
from .sidecar import Sidecar

PORT, LOG = 8766, "runs/serve.jsonl"
_CAPS = ("max_calls", "max_total_tokens", "max_cost")
_MOST_WARNINGS = 100
_DOES = {
    "block": "stops it",
    "flag": "flags it",
    "retry": "has it written again, once",
    "escalate": "stops it if the verifier objects too",
    "pass": "only logs it",
}


def serve(
    study: Study | str | Path,
    *,
    port: int = PORT,
    host: str = LOOPBACK,
    shadow: bool = False,
    log: str | Path = LOG,
    log_text: bool = True,
    max_megabytes: float = MOST_MEGABYTES,
    **keys: Unpack[StudyKeys],
) -> None:
    """Apply a pipeline's guard in front of its real server, until interrupted.

    Nothing is planted. Each client's key is passed on, and never stored.

    Args:
        study: A `Study` with a `pipeline` and a `guard`, or its file.
        port: Where to listen; 0 for any free port. The address is printed.
        host: The interface. There is no TLS and no login, so keep it on loopback if you can.
        shadow: Deliver every message as it is, and only log what the guard would have done.
        log: The file to append to, which `read_guard_log` reads.
        log_text: Whether to log the words of messages that the guard objects to.
        max_megabytes: The largest request that is taken.
        keys: Keys of a study file, which override `study`.

    Raises:
        InputError: The study has no guard, or the port is taken.

    Example:
        >>> swaylab.serve("pipeline.toml", guard="unsourced@editor", shadow=True)  # doctest: +SKIP
    """
    setup = _set_up(as_study(study, keys))
    if not max_megabytes > 0:
        raise InputError(f"The limit on a request must be above 0 MB, not {max_megabytes}.")
    server = urlsplit(setup.server.url)
    if server.hostname in (*THIS_MACHINE, host) and server.port == port:
        raise InputError(
            f"The server, {setup.server.url}, is this guard's own address. Name the real one as "
            "base_url, or choose another --port."
        )
    told: set[str] = set()

    def warn(text: str) -> None:
        if text not in told and len(told) < _MOST_WARNINGS:
            told.add(text)
            with suppress(OSError, ValueError):  # It goes on when nobody reads.
                print(printable(f"! {text}"), file=sys.stderr, flush=True)

    if host not in THIS_MACHINE:
        warn(
            f"Whoever can reach {host} can use the server through this, and keys cross unencrypted."
        )
    guard = setup.study.guard
    assert guard
    start = {"guard": guard.label, "sites": list(setup.guarded), "shadow": shadow}
    path = as_path(log, "log")

    async def run() -> None:
        async with AsyncExitStack() as stack:
            written = stack.enter_context(closing(Log(path, start, log_text, warn)))
            sidecar = Sidecar(setup, written, shadow, warn)
            stack.push_async_callback(sidecar.close)
            await sidecar.judge.load()
            address = await stack.enter_async_context(
                listening(sidecar.handle, host, port, max_megabytes)
            )
            print(printable(_greeting(setup, address, shadow, path)), flush=True)
            ended = asyncio.Event()
            with suppress(NotImplementedError, RuntimeError, ValueError):  # Windows, or a thread.
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
            await ended.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


def _set_up(study: Study) -> PipelineSetup:
    swept = [axis for axis in study.sweep if axis.partition(".")[0] == "guard"]
    if study.guard is None or (swept and not study.guard.site):
        problem = "sweeps its guard" if swept else "has no guard"
        raise InputError(
            f'This study {problem}. Name the one to apply: guard = "NAME@AGENT" in the file, or '
            "--guard NAME@AGENT."
        )
    # A cap ends a study. Reached here, it would leave every later message unchecked.
    return PipelineSetup(
        study.model_copy(update=dict.fromkeys(_CAPS) | {"inject": (), "arms": None})
    )


def _greeting(setup: PipelineSetup, address: str, shadow: bool, log: Path) -> str:
    guard = setup.study.guard
    assert guard
    checked = ", ".join(setup.guarded) or "every agent"
    if shadow:
        does = "In shadow, it only logs what it would have done."
    else:
        failed = "goes on" if setup.pipeline.on_failure == "pass" else "is stopped"
        does = (
            f"If it objects to a message, it {_DOES[guard.action]}. If it fails, the message "
            f"{failed}."
        )
    return (
        f"Listening at {address}/v1, in front of {setup.server.url}.\n"
        f"The guard {guard.label} checks {checked}. {does}\n"
        f"Start your program with OPENAI_BASE_URL={address}/v1. The log is {log}. Ctrl-C ends this."
    )
