"""Questions about models of vectors and matrices."""
