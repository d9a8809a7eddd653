"""Points for models of vectors and matrices."""

from derive.verify.points import Points


class VectorPoints(Points):
    """Draws dimensions, vectors and matrices as well."""
