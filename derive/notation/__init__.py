"""Formulas as they are written: the tree, its parser, its printers, and the way to and from SymPy."""
