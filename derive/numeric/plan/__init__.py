"""The plan: a graph of arithmetic that every back end reads."""
