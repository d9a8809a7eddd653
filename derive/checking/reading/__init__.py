"""From a file to chains of written formulas. Nothing here knows any statistics."""
