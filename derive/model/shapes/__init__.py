"""Which names are vectors or matrices, and their dimensions."""

from derive.model.shapes.inference import SCALAR, Shape
from derive.model.shapes.shapes import Domain, Shapes, next_law, shapes_of

__all__ = ["SCALAR", "Domain", "Shape", "Shapes", "next_law", "shapes_of"]
