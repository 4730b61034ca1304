from pathlib import Path

import pytest

from swaylab import InputError
from swaylab.base.sheets import read_sheet


def rows(text):
    Path("t.csv").write_text(text)
    return [cells for _, cells in read_sheet(Path("t.csv"), lambda names: "name" in names).rows]


def test_spare_separators_do_not_change_a_rows_width():
    assert rows("name,age\nAda,36,,\n") == [["Ada", "36"]]
    assert rows("name,age,\nAda,36\n") == [["Ada", "36", ""]]


@pytest.mark.parametrize(("row", "fault"), [("Lovelace, Ada,36", "more"), ("Ada", "fewer")])
def test_a_row_whose_cells_may_have_slipped_is_refused(row, fault):
    with pytest.raises(InputError, match=f"t.csv, row 3 has {fault} cells than the header"):
        rows(f"name,age\nAlan,41\n{row}\n")
