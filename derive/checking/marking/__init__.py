"""From chains to verdicts: each step is put to the verifier, as a fair marker would read it."""
