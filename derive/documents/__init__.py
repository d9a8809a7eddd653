"""Derivations as documents: text, JSON, LaTeX, PDF, HTML, Markdown and notebooks."""
