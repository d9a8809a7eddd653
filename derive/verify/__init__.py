"""Judging claims by arithmetic at sample points. It shares no algebra with the engine."""
