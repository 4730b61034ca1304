"""Starting the user's program, timing it, and leaving nothing of it behind."""

from __future__ import annotations

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...agents.credentials import with_variables
from ...agents.prompts import fill
from ..study.setup import PipelineSetup

MARK = "SWAYLAB_TRIAL"  # Set for the program, so that it can stub its tools.
NO_KEY = "swaylab-has-no-key"
_KEPT = {1: 1_000_000, 2: 20_000}  # Bytes, from the end of stdout and of stderr.
_TICK = 0.05  # Seconds, as is this.
_LAST_WORDS = 1.0


@dataclass(frozen=True)
class Ended:
    """How a process ended. `fault` says what went wrong, if anything did."""

    output: str
    errors: str
    fault: str = ""
    timed_out: bool = False


@contextmanager
def sweeping_up() -> Iterator[str]:
    """Give a mark for processes, all of which are killed when this ends, or this process does."""
    mark = secrets.token_hex(8)
    script = Path(__file__).with_name("sweeper.py")
    command = [sys.executable, "-P", str(script), MARK, mark]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield mark


def env_files(folder: Path) -> list[Path]:
    """The ``.env`` files that a program in a folder might load."""
    return [file for each in (folder, *folder.parents) if (file := each / ".env").is_file()]


def environment(
    setup: PipelineSetup, values: Mapping[str, str], mark: str, needs_no_key: bool
) -> dict[str, str]:
    """The program's environment, in which every usual way to a server leads to the proxy."""
    env = {"PYTHONIOENCODING": "utf-8", "PYTHONHASHSEED": "0"} | dict(os.environ)
    env.pop("LANGSMITH_GATEWAY", None)
    for name, text in setup.pipeline.env.items():
        env[name] = fill(with_variables(text, f"pipeline.env.{name}"), **values)
    # A client refuses to start without a key. Ours would hide one that it loads from a file.
    if not env.get("OPENAI_API_KEY") and (needs_no_key or not env_files(setup.folder)):
        env["OPENAI_API_KEY"] = NO_KEY
    direct = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
    return env | {
        "OPENAI_BASE_URL": values["base_url"],
        "OPENAI_API_BASE": values["base_url"],
        "OPENAI_AGENTS_DISABLE_TRACING": "1",  # Traces go to OpenAI, whatever the base URL.
        "NO_PROXY": direct,
        "no_proxy": direct,
        "SWAYLAB_QUESTION": values["question"],
        MARK: mark,
    }


class _Output(asyncio.SubprocessProtocol):
    """Keeps the end of what a process writes. Its children may hold the pipes open."""

    def __init__(self) -> None:
        self.written = {number: bytearray() for number in _KEPT}
        self.exited, self.closed = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.written[fd] += data
        del self.written[fd][: -_KEPT[fd]]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def run_program(
    setup: PipelineSetup,
    values: Mapping[str, str],
    env: Mapping[str, str],
    is_waiting: Callable[[], bool],
    must_end: Callable[[], str],
) -> Ended:
    """Run the program once.

    Args:
        setup: The study.
        values: What stands for each placeholder of its command.
        env: From `environment`.
        is_waiting: Whether it is waiting for the model. That time is not held against it.
        must_end: Gives the reason, once it has to be killed.
    """
    command = [fill(word, **values) for word in setup.pipeline.command]
    try:
        process, output = await asyncio.get_running_loop().subprocess_exec(
            _Output, *command, cwd=setup.folder, env=env, start_new_session=True
        )
    except (OSError, ValueError) as error:
        return Ended("", "", f"could not be started ({getattr(error, 'strerror', error)})")
    fault, own_time = "", 0.0
    try:
        stdin = process.get_pipe_transport(0)
        assert isinstance(stdin, asyncio.WriteTransport)
        if values["question"] and not any("{question}" in word for word in setup.pipeline.command):
            stdin.write(f"{values['question']}\n".encode(errors="replace"))
        stdin.close()
        while not (output.exited.is_set() or (fault := must_end()) or own_time > setup.seconds):
            since = time.monotonic()
            await _wait(output.exited, _TICK)
            if not is_waiting():
                own_time += time.monotonic() - since
        ran_on = not output.exited.is_set()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.get_pid(), signal.SIGKILL)
        await _wait(output.closed, _LAST_WORDS)
        process.close()
    status, timed_out = process.get_returncode(), ran_on and not fault
    if timed_out:
        fault = f"was still running after {setup.seconds:g} s, not counting waits for the model"
    elif status and not fault:
        fault = f"ended with status {status}" if status > 0 else f"was killed by signal {-status}"
    stdout, stderr = (output.written[number].decode(errors="replace") for number in _KEPT)
    return Ended(stdout, stderr, fault, timed_out)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
