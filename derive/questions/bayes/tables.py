"""Tables of results, some of which may be missing."""

from collections.abc import Sequence

from derive.notation.tree import Node
from derive.steps import Table


def filled_table(columns: Sequence[Node | str], rows: Sequence[Sequence[Node | str]]) -> Table:
    """Without the columns that are empty throughout."""
    kept = [k for k in range(len(columns)) if any(row[k] for row in rows)]
    return Table(tuple(columns[k] for k in kept), tuple(tuple(row[k] for k in kept) for row in rows))
