"""Answers as numeric functions: formula, stable form, plan, and the back ends that run or print the plan."""
