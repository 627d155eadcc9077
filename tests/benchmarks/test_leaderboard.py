"""The command's table and the page both show a cell that has no value."""

import pytest

from ledger.benchmarks import Grid, leaderboard
from ledger.pages.benchmarks import PAGE
from ledger.pages.model import Choice
from tests.benchmarks.support import FULL, result


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        pytest.param(
            [result(0.25, metric="f1"), result(None, "n", metric=None, state="skipped")],
            [["0.5", "skipped"], ["0.25", "skipped"]],
            id="a cell with no metric stands in each row of its task",
        ),
        pytest.param(
            [result(None, "n", metric=None, state="unsupported", protocol=FULL)],
            [["0.5", "unsupported"]],
            id="the default protocol makes no second row",
        ),
        pytest.param(
            [result(None, state="failed", shots=5)],
            [["0.5"], ["failed"]],
            id="a failure with other shots is not hidden",
        ),
    ],
)
def test_a_cell_with_no_value_has_its_place(book, others, expected):
    book.append([result(0.5, shots=0), *(line | {"shots": 0} if line["value"] else line for line in others)])
    grid = Grid(leaderboard(book.view()))
    assert [[row[model] for model in grid.models] for row in grid.table()[1]] == expected
    ranked = PAGE.parts["results"]
    on_page = {
        cell.text for panel in ranked(book.view(), Choice()) if panel.table for row in panel.table.rows for cell in row
    }
    assert {text for row in expected for text in row} <= on_page
