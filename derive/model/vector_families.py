"""The named families of vectors and matrices."""

from derive.model.family import Family

VECTOR_FAMILIES: tuple[Family, ...] = ()
