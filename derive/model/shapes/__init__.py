"""Which names are vectors or matrices, and their dimensions."""

from derive.model.shapes.inference import SCALAR, Shape
from derive.model.shapes.shapes import Shapes, next_law, shapes_of
from derive.model.shapes.statements import OF_CATEGORIES

__all__ = ["OF_CATEGORIES", "SCALAR", "Shape", "Shapes", "next_law", "shapes_of"]
