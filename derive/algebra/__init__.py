"""Symbolic work on SymPy expressions. Nothing here writes a step."""
