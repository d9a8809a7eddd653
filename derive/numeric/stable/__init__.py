"""Rewrites of a formula that keep its value and spare its digits. None of them knows a family."""
