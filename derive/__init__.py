"""Step-by-step, verified derivations for statistics."""
