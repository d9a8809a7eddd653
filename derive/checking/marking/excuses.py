"""A step that does not hold may still be no mistake: it may suppose something, or rest on what we do not know."""

import re

from derive.checking.marking.claims import APPROXIMATE, Sides
from derive.checking.marking.equations import has_estimate, is_boundary
from derive.checking.marking.examiner import AVERAGES, Examiner
from derive.checking.marking.links import Link
from derive.checking.marking.trials import Course, Failure, Memory, Trial
from derive.checking.meaning.contents import free_names, has_quantity
from derive.checking.meaning.quantities import LIKELIHOOD
from derive.checking.meaning.sides import is_broken
from derive.model.model import name_of
from derive.notation.tree import ONE, TWO, ZERO, Node, Num, Op, Sym, args_of, head_of, is_statistic, names, op, walk
from derive.notation.vocabulary import CONSTANTS
from derive.steps import Claim

SUPPOSING = (
    r"\b(if|when|whenever|unless|suppos\w*|assum\w*|provided|case|whether|example|e\.g|say|hypothes\w*|otherwise)\b"
)
_DENYING = r"\b(not true|not the case|wrong|incorrect|mistake|tempt\w*|naive\w*|false|instead of|rather than|never)\b"
_CONCLUDING = r"\b(so|thus|hence|therefore|gives?|get|yields?|obtain|find|solv\w*|then)\b"

Excuse = tuple[str, str, str]  # A verdict, the key of its sentence, and what that quotes.


def is_set_to_zero(link: Link, sides: Sides) -> bool:
    """A first derivative that is set to zero asks for a stationary point, and claims nothing."""
    slopes = [part for part in walk(sides.head) if head_of(part) == "diff"]
    is_first_order = bool(slopes) and not any(head_of(args_of(slope)[0]) == "diff" for slope in slopes)
    is_averaged = any(head_of(part) in AVERAGES and any(s in walk(part) for s in slopes) for part in walk(sides.head))
    is_reversed = sides.left == ZERO and head_of(sides.right) == "diff"
    return link.sign == "=" and (is_reversed or (sides.right == ZERO and is_first_order and not is_averaged))


def setting_of(link: Link, sides: Sides, examiner: Examiner) -> tuple[Node, Node] | None:
    """The constant or the statistic that `n = 10` or `a = b` gives a value."""
    model, glossary, left, right = examiner.model, examiner.glossary, sides.left, sides.right
    variables = {*model.laws, *map(name_of, model.unknowns)}
    if link.sign not in ("=", "approx") or has_quantity(right) or variables & {*free_names(right)}:
        return None
    if head_of(left) == "^" and args_of(left)[1] == TWO and isinstance(args_of(left)[0], Sym):
        left, right = args_of(left)[0], op("sqrt", right)
    is_constant = isinstance(left, Sym) and glossary.is_known(left.name) and left.name not in variables | {*model.sizes}
    of_data = not has_quantity(left) and any(map(is_statistic, walk(left))) and not names(right)
    has_data = any(name in model.arrays for name in names(left))
    is_open = left not in examiner.glossary.model.values and name_of(op("list", left, Sym("x"))) not in model.arrays
    if is_constant and (is_open or link.says(SUPPOSING)):
        return left, right
    is_settled = has_data or any(
        key == left or (head_of(left) == "mean" and is_statistic(key)) for key in glossary.model.values
    )
    return (
        (left, right)
        if of_data and not {*map(name_of, model.unknowns)} & {*names(left)} and (not is_settled or link.says(SUPPOSING))
        else None
    )


def supposition(link: Link, sides: Sides, memory: Memory, course: Course) -> Excuse | None:
    """Why the step is no claim at all."""
    examiner, setting = memory.examiners[-1], link.chain.setting
    glossary, left, right = examiner.glossary, sides.left, sides.right
    is_plain = not has_quantity(op("list", sides.head, right)) and not any(
        head_of(p) == "diff" for p in walk(sides.head)
    )
    if link.sign[0] in "<>":
        is_bound = all(sign.text[0] in "<>" for sign in link.chain.signs)
        is_bare = any(len([*walk(side)]) <= 3 for side in (left, right))
        is_asked = link.says(SUPPOSING + r"|\b(want|need|require|for|as long as|such that|choose|decide)\b")
        return (
            ("definition", "condition", "")
            if is_bound and (is_asked or (is_plain and (is_bare or not setting.display)))
            else None
        )
    base = args_of(left)[0] if head_of(left) == "index" else left
    is_draw = isinstance(base, Sym) and base.name.removesuffix("_new") in examiner.model.sizes
    if (
        is_draw
        and link.sign == "="
        and not any(glossary.unknown(Sym(name)) for name in names(right) if memory.equations.is_solving)
    ):
        return "definition", "value", ""
    if glossary.unknown(base) and link.sign == "=" and is_plain and not any(map(is_statistic, walk(right))):
        is_concluded = setting.display or link.chain.implied or re.search(_CONCLUDING, setting.lead)
        if not (memory.equations.is_solving and is_concluded and not link.says(SUPPOSING)):
            return "definition", "value", ""
    if link.is_first and is_plain and setting.lead.rstrip().endswith("solving"):
        return "definition", "condition", ""
    if head_of(left) == "distribution" and examiner.strangers(left):
        return "definition", "", ""
    if (
        link.is_first
        and link.says(SUPPOSING)
        and (not setting.display or right in (ZERO, ONE))
        and ("$" in setting.sentence or not names(right) or is_plain)
    ):
        return "definition", "case", ""
    if (
        link.is_first
        and is_plain
        and not setting.display
        and examiner.strangers(left, right)
        and not has_estimate(left - right)
    ):
        return "definition", "", ""
    return None


def doubt(link: Link, sides: Sides, memory: Memory, course: Course, is_equation: bool) -> Excuse | None:
    """Why the step cannot be called wrong, though it fails."""
    examiner = memory.examiners[-1]
    left, right = sides.left, sides.right
    on_left, on_right = examiner.strangers(left), examiner.strangers(right)
    earlier = examiner.strangers(*(e.left - e.right for e in memory.equations.recent[:1]))
    strangers = (on_left | on_right) - earlier if is_equation else on_left ^ on_right
    strangers |= {
        name
        for name in on_left | on_right
        if "(" in name or has_quantity(left - right) or (link.is_first and not is_equation)
    }
    labels = {*free_names(left)} ^ {*free_names(right)} if link.is_first else set()
    strangers |= {name for name in labels if Sym(name) in examiner.ranges and not examiner.glossary.is_known(name)}
    constants = names(op("list", *link.when, *examiner.model.statements))  # As in "for s < 0", or `known c`.
    strangers -= on_left & on_right & {*constants}
    if not examiner.glossary.has_model:  # The letters of the lines that were taken on trust are then the model's.
        strangers -= examiner.strangers(*(value for world in memory.worlds for value in world.beliefs.values()))
    if strangers:
        return "unchecked", "undefined", min(strangers).replace("_(", "(")
    if any(is_broken(side) for side in link.chain.sides[link.position : link.position + 2]):
        return "unchecked", "bracket", ""
    if (link.sign == "approx" and names(right)) or (link.sign == "~" and link.says(APPROXIMATE)):
        return "unchecked", "approximate", ""
    if link.is_first and link.says(_DENYING) and not link.chain.setting.display:
        return "unchecked", "denied", ""
    if link.sign[0] in "<>" and _is_sometimes_true(Op(link.sign, (left, right)), examiner):
        return "unchecked", "conditional", ""
    if is_boundary(link, sides, examiner):
        return "unchecked", "boundary", ""
    if _uses_other_numbers(sides, examiner):
        return "unchecked", "numbers", ""
    return None


def _is_sometimes_true(event: Op, examiner: Examiner) -> bool:
    opposite = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}[event.head]
    return not examiner.verdict(Claim(event.args[0], opposite, event.args[1])).holds  # type: ignore[arg-type]


def _uses_other_numbers(sides: Sides, examiner: Examiner) -> bool:
    """Whether a constant of the left side has given way to a number that the problem does not give."""
    model, left, right = examiner.model, sides.left, sides.right
    known = {part.value for formula in (left, *model.statements) for part in walk(formula) if isinstance(part, Num)}
    novel = {part.value for part in walk(right) if isinstance(part, Num)} - {0, 1, 2, *known}
    if len(novel) < 2 and novel <= {3, 4, 6} and (names(right) or not novel):  # Algebra alone brings such numbers.
        return False
    given = {name for key in model.values for name in names(key)} | {*model.arrays}
    constants = {*model.symbols} - {*map(name_of, model.unknowns)} - given - {*CONSTANTS, *model.words}
    if LIKELIHOOD in walk(left):
        constants -= {name for law in model.priors for name in names(law.written)}
    of_sample = {*model.sizes, *map(name_of, (size for size in model.sizes.values() if names(size)))}
    lost = (constants if has_quantity(left) else constants & {*free_names(left)}) - {*free_names(right)}
    is_about_sample = not any(head_of(part) in ("pdf", *AVERAGES, "integral") for part in walk(left))
    return bool(lost - of_sample) or (bool(lost) and is_about_sample and not of_sample & {*free_names(right)})


def decisive(failed: list[Failure], sides: Sides, examiner: Examiner, is_equation: bool) -> list[Trial]:
    """The failed trials that show the step to be wrong."""
    has_model, is_explained = examiner.glossary.has_model, not examiner.strangers(sides.left, sides.right)
    found = [trial for trial, holds, _ in failed if holds is False]
    if is_equation and not has_estimate(sides.left - sides.right):
        found = [trial for trial in found if trial.place]
    if has_model and is_explained:
        if all(trial.is_at_root for trial in found):
            return []  # It does not follow, but it may still be true.
    elif is_equation:
        found = [trial for trial in found if trial.is_at_root or (is_explained and trial.world.beliefs)]
    if has_model:  # A line that only dropped constants says nothing against a later one.
        found = [trial for trial in found if trial.world.slip or not trial.world.beliefs]
    return [trial for trial in found if names(sides.right) or trial.examiner is examiner]


def may_carry(link: Link, sides: Sides, failed: list[Failure]) -> bool:
    """Whether an earlier slip could bear on the step in a way that we cannot retrace."""
    if not link.is_first and not has_quantity(sides.left) and not has_quantity(sides.right):
        return False
    retraced = any(holds is False and trial.carries and not trial.repairs for trial, holds, _ in failed)
    return not retraced or any(head_of(part) in (*AVERAGES, "fisher", "se") for part in walk(sides.left))
