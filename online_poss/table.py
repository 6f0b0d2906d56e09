"""Results in rows, which convert to data frames."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from online_poss._options import check_choice, require


class Table:
    """Rows of results. `table[name]` is a column, and `print(table)` shows it all.

    Attributes
    ----------
    columns
        The names of the columns.
    rows
        A tuple for each row.
    """

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self.columns = tuple(columns)
        self.rows = [tuple(row) for row in rows]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self.columns:
            raise KeyError(f"no column {name!r}; there are {', '.join(self.columns)}")
        position = self.columns.index(name)
        return [row[position] for row in self.rows]

    def __repr__(self) -> str:
        lines = [self.columns, *([_cell(value) for value in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)

    def to_dataframe(self, library: str = "pandas") -> Any:
        """Return the table as a frame of "pandas" or "polars"."""
        check_choice("library", library, ("pandas", "polars"))
        module = require(library, f"pip install {library}")
        options = {"strict": False} if library == "polars" else {}
        return module.DataFrame({name: self[name] for name in self.columns}, **options)


def _cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
