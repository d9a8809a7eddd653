"""The record of a named family, in one parametrisation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    """Formulas are in the notation, about a draw `x`.

    In `parameters`, `rate=` must be passed by name because books disagree on its position, and `loc=0` has a default.
    """

    name: str
    parameters: str
    density: str
    support: str
    constraints: str = ""
    discrete: bool = False
    whole: str = ""  # The parameters that are whole numbers.

    @property
    def names(self) -> list[str]:
        return [parameter.partition("=")[0] for parameter in self.parameters.split(", ")]
