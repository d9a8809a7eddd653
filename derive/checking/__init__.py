"""Checking a person's derivation, step by step.

`reading` finds the chains of formulas in a file, `meaning` turns them into the verifier's trees, and `marking` judges
each step. `report` shows the result, and `folder` grades many files.
"""

from derive.checking.check import check
from derive.checking.report import Report

__all__ = ["Report", "check"]
