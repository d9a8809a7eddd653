"""Many counts take few values. Where they are the only array, each value is computed once and then looked up."""

import numpy as np

from derive.numeric.native.threads import in_pieces
from derive.numeric.plan.graph import Program
from derive.numeric.run.cases import Cases

_FEWEST_CASES = 1 << 14
_PIECE = 1 << 15  # Its indices stay in the cache.
_LARGEST_TABLE = 1 << 16
_LOOKUP_COST = 30


def looked_up(program: Program, cases: Cases) -> tuple[list[np.ndarray], bool] | None:
    """As `cases.run(program)`, or None if the cases are not of that kind."""
    arrays = [(value, array) for value, array in cases.known.items() if array.ndim]
    if cases.count < _FEWEST_CASES or len(arrays) != 1 or arrays[0][1].dtype.kind not in "iu":
        return None
    ((value, counts),) = arrays
    low, high = int(counts.min()), int(counts.max())
    low = 0 if 0 < low < high / 2 else low  # From zero, a count is its own index.
    if high - low > min(cases.count / 4, _LARGEST_TABLE) or high >= 2**62:
        return None
    values = np.arange(low, high + 1).astype(counts.dtype)
    tables, in_doubt = Cases(len(values), {**cases.known, value: values}, cases.rows).run(program)
    results = [np.empty(cases.count) for _ in tables]

    def fill(begin: int, end: int) -> None:
        for start in range(begin, end, _PIECE):
            part = slice(start, min(start + _PIECE, end))
            indices = counts[part].astype(np.intp, copy=False)
            for table, result in zip(tables, results, strict=True):
                table.take(indices - low if low else indices, out=result[part], mode="clip")

    in_pieces(fill, cases.count, _LOOKUP_COST)
    return results, in_doubt
