"""The command line. Exit status: 0 done, 2 bad input, 1 stopped early and resumable."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

from .parser import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command."""
    parser = build_parser()
    args = parser.parse_args(arguments)
    if args.command is None:
        parser.print_help()
        return 2
    import sqlite3

    from ..base.errors import BackendError, InputError, SetupError
    from .output import complain

    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        getattr(importlib.import_module(f".{args.module}", __name__), args.command)(args)
        sys.stdout.flush()
    except (InputError, SetupError) as error:
        return complain(f"error: {error}", 2)
    except BackendError as error:
        return complain(str(error), 1)
    except KeyboardInterrupt:
        return complain("Interrupted. Every reply so far is stored: the same command resumes.", 1)
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except sqlite3.DatabaseError as error:
        return complain(f"error: the run's file is damaged ({error}). Restore it from a copy.", 2)
    except OSError as error:
        import errno

        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space and run the same again." if full else "Check the path."
        return complain(
            f"error: {error.filename or 'writing'}: {error.strerror or error}. {fix}", 2 - full
        )
    return 0
