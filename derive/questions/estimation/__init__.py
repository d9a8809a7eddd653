"""Point estimates of scalar unknowns, and what the likelihood says of their precision."""
