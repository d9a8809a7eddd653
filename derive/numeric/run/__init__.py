"""Running a plan: fast where that is good enough, and then ever more carefully for the cases left in doubt."""
