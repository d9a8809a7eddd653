"""Which names are vectors or matrices, and their dimensions."""

from derive.model.shapes.inference import SCALAR, Shape
from derive.model.shapes.shapes import OF_CATEGORIES, Domain, Shapes, next_law, shapes_of

__all__ = ["OF_CATEGORIES", "SCALAR", "Domain", "Shape", "Shapes", "next_law", "shapes_of"]
