"""Figures, drawn from derived formulas."""
