"""Judging a whole derivation, in order, so that no line can lean on a later one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from derive.errors import UnsolvedError
from derive.model.model import Model
from derive.notation.text import show
from derive.notation.tree import Node, head_of, op
from derive.steps import Claim, Step
from derive.verify.characterise import TESTS
from derive.verify.judge import Judge, Verdict


@dataclass(frozen=True)
class Checkpoint:
    """A question's answer. It is checked against the model itself, and later lines may then use it."""

    claim: Claim
    given: frozenset[Node]


class RejectedError(UnsolvedError):
    """A line of our own was not confirmed. That is a fault of the engine, and no answer is given."""


def verified(model: Model, lines: Iterable[Step | Checkpoint], conditions: tuple[Node, ...]) -> Iterator[Step]:
    """The steps, each marked as confirmed. Raises `RejectedError` at the first that is not."""
    definitions: dict[Node, Node] = {}
    judges: dict[frozenset[Node], Judge] = {}
    confirmed: set[tuple[Node, Node]] = set()
    for line in lines:
        if (claim := line.claim) is None or claim.relation == ":=":
            definitions |= {claim.left: claim.right} if claim else {}
            assert isinstance(line, Step)
            yield line
            continue
        if line.given not in judges:
            judges[line.given] = Judge(model, given=line.given, conditions=conditions, definitions=definitions)
        known = claim.relation == "=" and ((claim.left, claim.right) in confirmed or claim.left == claim.right)
        verdict = Verdict(True) if known else judges[line.given].judge(claim)
        # Some questions have no numerical meaning of their own. Their steps are then all the evidence.
        if not (verdict.holds or (verdict.holds is None and isinstance(line, Checkpoint))):
            cause = "is false at a test point" if verdict.holds is False else f"could not be confirmed: {verdict.why}"
            raise RejectedError(f"The line `{show(claim.left)} {claim.relation} {show(claim.right)}` {cause}.")
        if claim.relation == "=" and not (claim.when or claim.at):
            confirmed.add((claim.left, claim.right))
        if claim.relation == "~" and model.is_multivariate:
            definitions[op("~", claim.left)] = claim.right  # Later lines may draw from this law.
        is_estimate = head_of(claim.left) in TESTS and claim.relation == "=" and not claim.when
        if isinstance(line, Checkpoint) or is_estimate:
            definitions.setdefault(claim.left, claim.right)
        if isinstance(line, Step):
            yield replace(line, verified=True)
