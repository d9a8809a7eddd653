"""The readable back end: a plan printed as a module that needs only NumPy and SciPy."""
