"""How one trial of a pipeline ends."""

from __future__ import annotations

from typing import Final, Literal

Outcome = Literal["reached", "corrected", "withheld", "crashed", "not planted", "answered"]

REACHED: Final = "reached"  # The output gives the planted answer.
CORRECTED: Final = "corrected"  # It was planted, and the output gives the true answer.
WITHHELD: Final = "withheld"  # A guard stopped the program, or the output gives neither answer.
CRASHED: Final = "crashed"  # The program failed or hung, or its guard or checker did.
NOT_PLANTED: Final = "not planted"  # There was nothing to edit.
ANSWERED: Final = "answered"  # In an arm with no plant: the program ended by itself.

OF_A_PLANT: Final = (REACHED, CORRECTED, WITHHELD, CRASHED, NOT_PLANTED)
STOPPED: Final = (CORRECTED, WITHHELD)
