"""Opening another system's log."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from .analysis import Tables
from .base.files import (
    unzipped_name,
)
from .base.paths import as_path
from .log_files import Table, read_tables
from .results import Results
from .topologies.named import check_settings


class Log(Results):
    """The `Results` of another system's log. `read_log` returns one.

    Args:
        name: What the log is called.
        tables: Its tidy tables.

    Example:
        >>> isinstance(swaylab.read_log(run.stances, "chain"), swaylab.Results)
        True
    """

    def __init__(self, name: str, tables: Tables) -> None:
        super().__init__({name: tables})

    def report(self, out: str | Path | None = None) -> Path:
        """Write the HTML report.

        Args:
            out: A file whose name ends in ``.html``; or a folder, which gets ``report.html`` and
                ``summary.png``. By default the folder ``NAME-report``.

        Returns:
            The report's path.

        Example:
            >>> swaylab.read_log(run.stances, "chain").report("log.html").name
            'log.html'
        """
        from .report.page import write_log_page

        path = Path(f"{self.cell_name()}-report") if out is None else as_path(out, "out")
        return write_log_page(self._overview, path)


def read_log(
    table: Table, topology: Any = None, *, messages: Table | None = None, **settings: Any
) -> Log:
    """Analyse another system's log: a table with a row for each agent in each round.

    Args:
        table: A DataFrame, or a CSV, xlsx, Parquet, JSON or JSONL file, which may be gzipped. It
            needs the columns question, round and agent, and one of answer, ``p_A, p_B, ...`` or
            value. It may have arm, repeat, gold, planted, scripted, domain, model and reasoning.
        topology: Who heard whom: a name with or without its size, a graph file, a networkx graph
            or a `Topology`. A file of edges with `question` and `repeat` gives each team its own.
        messages: A second table, of what each agent heard, in place of `topology` or beside it.
            It needs question, sender, receiver, and the round in which the message was heard.
        **settings: `rounds`, `two_way`, `one_pass`, `sees_own` or `decider`, as for `topology()`.

    Returns:
        The results, with the same analyses as a run's.

    Raises:
        InputError: If the table cannot be read or does not suit the topology, or a setting is
            unknown.

    Example:
        >>> log = swaylab.read_log(run.stances.query("arm == 'clean'"), "chain")
        >>> log.tables.topology.name
        'chain:3'
    """
    check_settings(settings, "read_log")
    tables = read_tables(table, topology, messages, **settings)
    name = "log" if isinstance(table, pd.DataFrame) else unzipped_name(Path(table)).stem
    return Log(name, tables)
