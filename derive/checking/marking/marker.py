"""Marking the work from top to bottom."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import tee

from derive.checking.findings import Finding, Outcome
from derive.checking.marking import excuses
from derive.checking.marking.claims import sides_of
from derive.checking.marking.definitions import announced, later_fault, objective_line
from derive.checking.marking.diagnosis import diagnosed
from derive.checking.marking.equations import is_fitted
from derive.checking.marking.examiner import NONSENSE, Examiner, World
from derive.checking.marking.guesses import guess_letters
from derive.checking.marking.links import Link, events_of, last_variable, links
from derive.checking.marking.notes import establish, remember, supposed
from derive.checking.marking.trials import Course, Failure, Memory, Trial, following, in_truth
from derive.checking.meaning.contents import has_quantity
from derive.checking.meaning.isolate import isolate
from derive.checking.meaning.quantities import unhatted
from derive.checking.meaning.survey import Work
from derive.checking.reading.chains import INEQUALITIES, Chain
from derive.checking.reading.choices import Choices, UnreadableError
from derive.checking.reading.names import NOTHING
from derive.notation.tree import ZERO, Node, walk
from derive.questions.deadline import OutOfTime, deadline

STEP_SECONDS = 15.0
_OTHER_AIMS = "penal|ridge|regulari|least squares|moment"
_NO_CLAIM = ("\\in", "\\to", "!=")


class Marker:
    def __init__(self, work: Work) -> None:
        self.work, self.glossary = work, work.glossary
        self.memory = Memory([Examiner(work.glossary, work.glossary.model)])
        self.variable: Node = NOTHING
        self.objective = 0  # The line that defines the function whose derivative was last set to zero.
        self.off_target: dict[int, int] = {}  # Such lines, each with that of the false estimate that it led to.
        self.first_slip: int | None = None
        self.blamed: dict[Node, Finding] = {}  # Definitions further on, which have made a step false.

    def findings(self) -> list[Finding]:
        found = list(self._in_order())
        return [
            replace(each, verdict="wrong", cause="wrong_objective", what=str(self.off_target[each.line]))
            if each.line in self.off_target and each.verdict == "definition"
            else each
            for each in found
        ]

    def _in_order(self) -> Iterator[Finding]:
        if self.glossary.has_model:
            guess_letters(self.work, self.memory)
        self.stating = {
            c for c in self.work.chains if not c.setting.display and all(s.text in INEQUALITIES for s in c.signs)
        }
        stated = ((c.signs[0].line, tuple(events_of(c, self.glossary))) for c in self.work.chains if c in self.stating)
        self.conditions = [(line, events) for line, events in stated if events]
        self.memory.equations.solutions = list(self._solutions())
        for chain in self.work.chains:
            course = Course()
            for position, sign in enumerate(chain.signs):
                if sign.text not in _NO_CLAIM and (position == 0 or chain.signs[position - 1].text != "\\in"):
                    yield self._in_time(chain, position, course)

    def _in_time(self, chain: Chain, position: int, course: Course) -> Finding:
        line = chain.signs[position].line
        try:
            with deadline(STEP_SECONDS):
                return self._finding(chain, position, course)
        except OutOfTime:
            self.memory.forget_points()
            return Finding(line, "unchecked", "too_slow")
        except NONSENSE:
            return Finding(line, "unchecked", "no_value")
        except UnreadableError as error:
            return Finding(line, "unchecked", error.cause, error.what)

    def _solutions(self) -> Iterator[tuple[Node, Node]]:
        for chain in self.work.chains:
            with suppress(UnreadableError):
                sides = sides_of(next(links(chain, 0, len(chain.signs) - 1, self.glossary, NOTHING))[0], self.glossary)
                subject = unhatted(sides.left)
                if (
                    self.glossary.is_array(subject)
                    and self.glossary.unknown(subject)
                    and not has_quantity(unhatted(sides.right))
                ):
                    yield subject, unhatted(sides.right)

    def _finding(self, chain: Chain, position: int, course: Course) -> Finding:
        line = chain.signs[position].line
        if (chain, position) in self.work.defining:
            course.readable = [position + 1]
            with suppress(UnreadableError):
                self.variable = last_variable(self._readings(chain, position, course)[0][0].right, self.variable)
            return self._definition(chain, position, course)
        try:
            readings = self._readings(chain, position, course)
        except UnreadableError as error:
            course.readable = course.readable or [position]
            return Finding(line, "definition" if error.cause == "listing" else "unchecked", error.cause, error.what)
        link = readings[0][0]
        if (
            position == 0
            and chain.signs[0].text == ":="
            and link.left in self.glossary.definitions
            and link.left not in walk(link.right)
        ):
            self.glossary.definitions[link.left] = link.right
            return Finding(line, "definition")
        self.variable = last_variable(link.left - link.right, self.variable)
        finding = self._judged(
            readings, course, Finding(line, "right", left=link.left, sign=link.sign, right=link.right)
        )
        course.readable.append(position + 1)
        return finding

    def _definition(self, chain: Chain, position: int, course: Course) -> Finding:
        """A definition claims nothing, unless the prose or an earlier line has said what it must be."""
        finding = Finding(chain.signs[position].line, "definition")
        name = self.work.defining[chain, position]
        if blamed := self.blamed.get(name):
            course.slip = finding.line
            return blamed
        if position or (quantity := announced(chain, self.glossary)) is None:
            with suppress(UnreadableError):
                link = self._readings(chain, position, Course())[0][0]
                return replace(finding, left=link.left, sign=link.sign, right=link.right)
            return finding
        link, choices = self._readings(chain, position, course)[0]
        claimed = replace(link, left=quantity, head=quantity)
        found = self._judged(
            [(claimed, choices)], course, replace(finding, verdict="right", left=quantity, right=link.right)
        )
        if found.verdict == "wrong" and (value := isolate(name, link.left, quantity)):
            self.memory.believe(World({name: value}, finding.line))
        return found if found.verdict != "unchecked" else finding

    def _readings(self, chain: Chain, position: int, course: Course) -> list[tuple[Link, Choices]]:
        """If the side before cannot be read, the step is taken from the last one that can."""
        course.readable = course.readable or [position]
        try:
            return list(links(chain, position, position, self.glossary, self.variable))
        except UnreadableError:
            if course.readable[-1] == position:
                raise
            return list(links(chain, course.readable[-1], position, self.glossary, self.variable))

    def _judged(self, readings: list[tuple[Link, Choices]], course: Course, finding: Finding) -> Finding:
        link = readings[0][0]
        sides = sides_of(link, self.glossary)
        finding = replace(finding, is_result=has_quantity(sides.head) or self.glossary.unknown(sides.head) is not None)
        if excuses.is_set_to_zero(link, sides):
            remember(self.memory, link, sides, course, is_equation=True)
            self.objective = objective_line(link, self.work)
            return replace(finding, verdict="definition", cause="set_to_zero", is_result=False)
        failed: list[Failure] = []
        for trial, choices in self._trials(readings, course):
            verdict = trial.verdict()
            if verdict.holds and self._is_off_target(trial, failed):
                course.slip = self.objective
                self.off_target[self.objective] = finding.line
            if verdict.holds:
                return self._accepted(trial, choices, course, finding)
            failed += [(trial, verdict.holds, verdict.why)] * (trial.link == link)
        return self._refused(link, readings[0][1], failed, course, finding)

    def _is_off_target(self, trial: Trial, failed: list[Failure]) -> bool:
        """Whether the writer's own objective, rightly solved, has led to something that is not the estimate."""
        is_solved = trial.is_at_root and is_fitted(trial.sides.head) and not trial.carries
        is_false = any(holds is False and other.place and not other.place.inner for other, holds, _ in failed)
        is_meant = self.glossary.has_model and not self.glossary.mentions(_OTHER_AIMS)
        return bool(self.objective) and is_solved and is_false and is_meant and not self.first_slip

    def _trials(self, readings: list[tuple[Link, Choices]], course: Course) -> Iterator[tuple[Trial, Choices]]:
        """After a slip, a step may also go back to a side before it: a typo spoils nothing."""
        link = readings[0][0]
        earlier, again = tee(
            pair for start in course.readable[:-1][:3] for pair in self._or_nothing(link.chain, start, link.position)
        )
        limited = ((replace(link, when=(*link.when, *when)), readings[0][1]) for when in self._conditions_near(link))
        stages = [
            (in_truth, readings),
            (in_truth, earlier),
            (in_truth, limited),
            (following, readings),
            (following, again),
        ]
        for stage, pairs in stages:
            for each, choices in pairs:
                if self.glossary.has_model or stage is following or not self._needs_model(each):
                    yield from ((trial, choices) for trial in stage(each, self.memory, course))

    def _conditions_near(self, link: Link) -> list[tuple[Node, ...]]:
        """The prose may have said where the step is meant to hold."""
        line = link.chain.signs[link.position].line
        after = bisect_right(self.conditions, line, key=lambda pair: pair[0])
        near = [events for _, events in self.conditions[max(after - 3, 0) : after + 2]]
        return (
            list(dict.fromkeys([tuple(event for events in near for event in events), *near]))
            if near and link.chain not in self.stating
            else []
        )

    def _or_nothing(self, chain: Chain, start: int, position: int) -> Iterator[tuple[Link, Choices]]:
        with suppress(UnreadableError):
            yield from links(chain, start, position, self.glossary, self.variable)

    def _needs_model(self, link: Link) -> bool:
        sides = sides_of(link, self.glossary)
        return has_quantity(sides.left) != has_quantity(sides.right)

    def _accepted(self, trial: Trial, choices: Choices, course: Course, finding: Finding) -> Finding:
        link, sides = trial.link, sides_of(trial.link, self.glossary)
        if course.slip and (
            link.left == link.head or (not trial.carries and link.position and self._is_true_again(link, course))
        ):
            course.slip = None
        course.slip = course.slip or trial.carries
        course.has_slack |= trial.has_slack or bool(sides.slack)
        self._settle(link, choices)
        remember(self.memory, link, sides, course, is_equation=trial.place is not None or is_fitted(sides.head))
        if not course.slip:
            establish(trial, sides, course)
        return replace(
            finding, left=link.left, right=link.right, carries=course.slip, cause="carried" * bool(course.slip)
        )

    def _is_true_again(self, link: Link, course: Course) -> bool:
        whole = replace(link, left=link.head, position=0)
        is_fixed = has_quantity(sides_of(whole, self.glossary).left)
        return is_fixed and any(trial.verdict().holds for trial in in_truth(whole, self.memory, course))

    def _settle(self, link: Link, choices: Choices) -> None:
        if link.is_first and link.right != ZERO:
            for key, option in choices.taken.items():
                if isinstance(key, tuple) and key[0] == "convention":
                    self.glossary.settled[key[1]] = option

    def _refused(
        self,
        link: Link,
        choices: Choices,
        failed: list[Failure],
        course: Course,
        finding: Finding,
    ) -> Finding:
        memory, sides = self.memory, sides_of(link, self.glossary)
        examiner = memory.examiners[-1]
        is_equation = link.sign[0] not in "<>" and (
            course.is_equation or memory.equations.is_equation(link, sides, examiner)
        )
        excuse = supposed(self.memory, link, sides, course, is_equation) or excuses.doubt(
            link, sides, memory, course, is_equation
        )
        decisive = excuses.decisive(failed, sides, examiner, is_equation)
        if not excuse and not decisive:
            excuse = "unchecked", "no_value", next((why for *_, why in failed if why), "")
        if not excuse and self.first_slip and excuses.may_carry(link, sides, failed):
            excuse = "unchecked", "may_carry", str(self.first_slip)
        if excuse:
            if is_equation and excuse[0] == "unchecked":
                remember(self.memory, link, sides, course, is_equation=True)
            verdict: Outcome = "definition" if excuse[0] == "definition" else "unchecked"
            is_result = finding.is_result and verdict != "definition"
            return replace(finding, verdict=verdict, cause=excuse[1], what=excuse[2], is_result=is_result)
        plain, finding = finding, diagnosed(replace(finding, verdict="wrong"), decisive[0], memory, course)
        if blamed := later_fault(finding, decisive[0], self.work, memory, course):
            self.blamed[blamed[0]] = blamed[1]
            finding = replace(plain, cause="carried", carries=blamed[1].line)
        course.slip = finding.carries or finding.line
        self.first_slip = self.first_slip or course.slip
        course.has_slack |= decisive[0].has_slack
        self._settle(link, choices)
        if not is_equation:
            memory.slips.append((sides.left, sides.right, course.slip))
        remember(self.memory, link, sides, course, is_equation=is_equation)
        return finding
