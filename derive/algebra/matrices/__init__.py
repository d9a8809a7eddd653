"""Matrix algebra with the dimensions left symbolic."""
