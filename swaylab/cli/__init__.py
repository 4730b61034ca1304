"""The command line.

Exit status: 0 done, 2 bad input, 1 stopped early or got no answer. A gate adds 3 and 4.
"""

from __future__ import annotations

import errno
import importlib
import sys
from collections.abc import Sequence

from .parser import build_parser

_STOPPED = 1
_BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command."""
    parser = build_parser()
    args = parser.parse_args(arguments)
    if args.command is None:
        parser.print_help()
        return _BAD_INPUT
    import sqlite3

    from ..base.errors import BackendError, InputError, SetupError, with_notes
    from .output import complain, notices_as_caveats

    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        command = getattr(importlib.import_module(f".{args.module}", __name__), args.command)
        with notices_as_caveats():
            status: int | None = command(args)
    except (InputError, SetupError) as error:
        return complain(with_notes(f"error: {error}", error), _BAD_INPUT)
    except BackendError as error:
        return complain(with_notes(str(error), error), _STOPPED)
    except KeyboardInterrupt as interrupt:
        text = "Interrupted. Every reply so far is stored: the same command resumes."
        return complain(with_notes(text, interrupt), _STOPPED)
    except sqlite3.DatabaseError as error:
        text = f"error: the run's file is damaged ({error}). Restore it from a copy."
        return complain(with_notes(text, error), _BAD_INPUT)
    except OSError as error:
        problem = f"error: {error.filename or 'writing'}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return complain(f"{problem} Free some space and run the same again.", _STOPPED)
        return complain(f"{problem} Check the path.", _BAD_INPUT)
    return status or 0
