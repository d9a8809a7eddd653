"""Which way leads to the law of a statistic."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from derive.algebra.facts import node_of
from derive.algebra.tidy import tidy
from derive.notation.tree import Sym, args_of, head_of, op
from derive.questions.expectations import distribution_of
from derive.questions.sampling import finite
from derive.questions.sampling.draws import Draws
from derive.questions.sampling.gaussian import Gaussian
from derive.questions.sampling.generating import Generating
from derive.questions.sampling.orders import (
    Joint,
    Rank,
    beyond,
    extreme_count,
    extreme_of,
    joint_law,
    order_law,
    rank_of,
    rounded,
)
from derive.questions.sampling.pairs import combined, convolved
from derive.questions.sampling.samples import Samples, Summand, groups
from derive.questions.sampling.spread import Piece, Pivot, Spread, letters, named, of_family, within
from derive.questions.sampling.transform import one_to_one, transformed

_LONGEST_WRITTEN_OUT = 4


class Laws:
    """`moments` gives the mean and the variance of a statistic, and writes them down."""

    def __init__(self, samples: Samples, moments: Callable[[sp.Expr], tuple[sp.Expr, sp.Expr]]) -> None:
        self.samples, self.work, self.moments = samples, samples.work, moments
        self.draws = Draws(samples)
        self.gaussian = Gaussian(samples, self.draws)
        self.z = letters(self.work, "zwy")[0]

    def peeled(self, expr: sp.Basic) -> tuple[sp.Basic, sp.Expr]:
        """A function of `z`, and the innermost part that it is to be taken at."""
        random = [arg for arg in expr.args if self.samples.atoms(arg)]
        if len(atoms := self.samples.atoms(expr)) == 1:
            return expr.xreplace({atoms[0]: self.z}), atoms[0]
        outers, inners = zip(*map(self.peeled, random), strict=True)
        if len(set(inners)) == 1:
            return expr.xreplace(dict(zip(random, outers, strict=True))), inners[0]
        if expr.is_Relational:
            outer, inner = self.peeled(expr.lhs - expr.rhs)
            return expr.func(outer, 0), inner
        if not (expr.is_Add or expr.is_Mul):
            return self.z, expr
        rest = expr.func(*(arg for arg in expr.args if arg not in random))
        content, inner = sp.factor_terms(expr.func(*random)).as_independent(*atoms, as_Add=False)
        return expr.func(rest, content * self.z), inner

    def pivot(self, expr: sp.Basic) -> Pivot:
        """The expression as a function of one statistic, whose law is then written down."""
        outer, inner = self.peeled(expr)
        if not isinstance(inner, sp.Expr):
            raise self.samples.unsolved("the joint law of the statistics", expr)
        found = self.work.once(("pivot", inner), lambda: self._pivot(inner))
        return Pivot(outer.xreplace({self.z: found.outer}), found.spread)

    def of(self, expr: sp.Expr) -> Spread:
        return self.work.once(("law", expr), lambda: self._of(expr))

    def _of(self, expr: sp.Expr) -> Spread:
        if not self.samples.atoms(expr):
            raise self.samples.unsolved("the law", expr)
        if not self.samples.summand(expr) and (normal := self._normal(expr)):
            return normal.spread
        outer, source = pivot = self.pivot(expr)
        if (outer := tidy(outer, self.work.facts)) == self.z:
            return replace(source, statistic=expr)
        if (few := finite.masses_of(source)) and (masses := finite.listed(outer, {self.z: few})):
            return finite.tabulated(self.draws, expr, masses, self.z)
        if isinstance(outer, sp.floor | sp.ceiling) and not source.discrete:
            return rounded(self.draws, expr, self.of(expr.args[0]))
        if not source.discrete:
            return transformed(self.samples, expr, pivot, self.z)
        spread = Spread(expr, self.z, (one_to_one(self.work, outer, source, self.z),), discrete=True)
        z, left = self.work.tree(self.z), op("distribution", self.samples.page(expr))
        values = outer.xreplace({self.z: (k := letters(self.work, "kjl")[0])})
        mass = self.work.tree(spread.span.density, self.z)
        with self.work.where(within(self.work, spread.span, self.z, closed=True)):
            self.work.show(left, mass, "sampling.same_mass", about=(z,), values=values, index=k, key=True)
        is_shift = outer.diff(self.z) in (1, -1) and (spread.span.low.is_integer or spread.span.high.is_integer)
        return named(self.samples, spread) if is_shift else spread

    def _pivot(self, inner: sp.Expr) -> Pivot:
        ways = (self._draw, self._order, self._rewritten, self._normal, self._square, self._sum, self._excess)
        for way in (*ways, self._listed, self._extreme, self._pair):
            if found := way(inner):
                return found
        raise self.samples.unsolved("the law", inner)

    def _itself(self, spread: Spread) -> Pivot:
        return Pivot(self.z, spread)

    def _draw(self, inner: sp.Expr) -> Pivot | None:
        if not inner.is_Symbol or not (place := self.samples.place(inner)):
            return None
        (law,) = self.samples.laws_in(inner)
        one = distribution_of(self.work, law)
        density = one.density if isinstance(node_of(inner), Sym) and inner == one.variable else None
        density = density or self.samples.at_place(one.density.xreplace({one.variable: self.z}), place)
        pieces = (Piece(one.low, one.high, density.xreplace({one.variable: self.z})),) * (density != 0)
        family = law.written if law.arguments else None
        return self._itself(Spread(inner, self.z, pieces, one.discrete or not pieces, one.atoms, family))

    def _order(self, inner: sp.Expr) -> Pivot | None:
        if not (rank := rank_of(self.samples, inner)):
            return None
        return self._itself(order_law(self.draws, inner, rank, self.of(rank.term)))

    def _rewritten(self, inner: sp.Expr) -> Pivot | None:
        """A mean through its sum, and a product through the sum of the logarithms."""
        if not inner.is_Symbol or (head := head_of(node := node_of(inner))) not in ("mean", "prod"):
            return None
        term, size = self.work.expr(args_of(node)[0]), self.samples.size(inner)
        if head == "prod":
            positive = self.work.facts.sign(term) == 1
            return self.pivot(sp.exp(self.samples.statistics.total(sp.log(term), size))) if positive else None
        return self._normal(inner) or self.pivot(self.work.expr(op("sum", *args_of(node))) / size)

    def _normal(self, inner: sp.Expr) -> Pivot | None:
        """Of single draws, the generating function shows it."""
        if not (forms := self.gaussian.linear(inner)) or all(form.place for form in forms):
            return None

        def derive() -> Pivot:
            mean, variance = map(self.work.tree, self.moments(inner))
            family = op("Normal", mean, op("=", Sym("var"), variance))
            self.work.show(self.samples.page(inner), family, "sampling.normal", relation="~", key=True)
            return self._itself(of_family(self.work, inner, self.z, family))

        return self.work.once(("normal", inner), derive)

    def _square(self, inner: sp.Expr) -> Pivot | None:
        if not (projection := self.gaussian.projection(inner)):
            return None
        standard, family = self.gaussian.chi_squared(inner), op("ChiSquared", self.work.tree(projection.rank))
        return Pivot(projection.scale * self.z, of_family(self.work, standard, self.z, family))

    def _summands(self, expr: sp.Expr) -> list[Summand] | None:
        """The expression as a sum of independent summands, with no constant."""
        found = []
        terms = self.samples.terms(expr)
        for group in groups((monomial for monomial in terms if monomial != 1), self.samples.apart):
            parts = [part for monomial in group if (part := self.samples.summand(monomial))]
            if len(parts) < len(group) or len({(part.place, part.size) for part in parts}) > 1:
                return None
            term = sp.Add(*(terms[m] * part.weight * part.term for m, part in zip(group, parts, strict=True)))
            found.append(Summand(term, parts[0].size, place=parts[0].place))
        return None if 1 in terms else found

    def _sum(self, inner: sp.Expr) -> Pivot | None:
        summands = self._summands(inner)
        if not summands or (len(summands) == 1 and summands[0].place):
            return None
        return Generating(self.draws, inner, summands).pivot(self.z)

    def extreme_in(self, expr: sp.Expr) -> tuple[sp.Symbol, Rank] | None:
        """The smallest or the largest draw, if the rest of the expression is made of sums over the same sample."""
        others = [atom for atom in self.samples.atoms(expr) if not (part := self.samples.summand(atom)) or part.place]
        if len(others) != 1 or len(self.samples.laws_in(expr)) != 1 or self.samples.laws_in(expr)[0].support.discrete:
            return None
        rank = rank_of(self.samples, others[0])
        return (others[0], rank) if rank and rank.term.is_Symbol and rank.position in (1, rank.size) else None

    def _excess(self, inner: sp.Expr) -> Pivot | None:
        """A sum of distances from the extreme, where the other draws forget where that is."""
        if not (found := self.extreme_in(opened := self.samples.opened(inner))):
            return None
        extreme, (x, _, size) = found
        others = beyond(self.draws, found[1], self.of(x))
        assert others.restriction
        rest, sums = sp.expand_mul(opened).as_independent(*set(self.samples.atoms(opened)) - {extreme}, as_Add=True)
        if not (summands := self._summands(sums)) or sums == 0:
            return None
        term = summands[0].term + rest / size
        if sp.expand(term.xreplace({extreme: x})) != 0:
            return None
        self.work.require(size > 1)
        self.work.remark("sampling.given_extreme", extreme=extreme, bound=others.restriction.bound, others=size - 1)
        term = tidy(term.xreplace({extreme: others.restriction.bound}))
        return Generating(others, inner, [Summand(term, size - 1)]).pivot(self.z)

    def _listed(self, inner: sp.Expr) -> Pivot | None:
        atoms = self.samples.atoms(inner)
        if not all(law.support.discrete for law in self.samples.laws_in(inner)):
            return None
        if len(atoms) == 1:
            summand = self.samples.summand(inner)
            if not summand or not summand.size.is_Integer or self.samples.has_covariates(summand.term):
                return None
            one = finite.masses_of(self.of(summand.term))
            masses = one and finite.repeated(one, int(summand.size))
        elif len(groups(atoms, self.samples.apart)) == len(atoms):
            laws = {atom: few for atom in atoms if (few := finite.masses_of(self.of(atom)))}
            masses = finite.listed(inner, laws) if len(laws) == len(atoms) else None
        else:
            return None
        return self._itself(finite.tabulated(self.draws, inner, masses, self.z)) if masses else None

    def _extreme(self, inner: sp.Expr) -> Pivot | None:
        if not isinstance(inner, sp.Max | sp.Min) or len(groups(inner.args, self.samples.apart)) < len(inner.args):
            return None
        laws = list(map(self.of, inner.args))
        if not any(law.discrete for law in laws):
            return self._itself(extreme_of(self.draws, inner, laws))
        alike = all(law.discrete for law in laws) and len({law.span[:2] for law in laws}) == 1
        return self._itself(extreme_count(self.draws, inner, laws)) if alike else None

    def independent(self, first: sp.Expr, second: sp.Expr) -> bool:
        if self.samples.apart(first, second):
            return True
        return self.gaussian.independent(self.peeled(first)[1], self.peeled(second)[1])

    def joint(self, expr: sp.Expr) -> tuple[sp.Expr, Joint] | None:
        """The expression in two variables, and their joint law: two order statistics, or two independent parts."""
        atoms = self.samples.atoms(expr)
        ranks = [rank for atom in atoms if (rank := rank_of(self.samples, atom))]
        if len(atoms) == len(ranks) == 2 and ranks[0].term == ranks[1].term:
            if (one := self.of(ranks[0].term)).discrete:
                return None
            joint, variables = joint_law(self.draws, atoms, one)
            return expr.xreplace(variables), joint
        by_atoms = len(atoms) == 2 or not (expr.is_Add or expr.is_Mul)
        first, *rest = groups(atoms if by_atoms else filter(self.samples.atoms, expr.args), self.independent)
        if not rest or (by_atoms and len(atoms) > 2):
            return None
        others = [part for group in rest for part in group]
        parts = atoms if by_atoms else [expr.func(*first), expr.func(*others)]
        pivots, (u, v) = list(map(self.pivot, parts)), letters(self.work, "uvw")[:2]
        if len({pivot.spread.discrete for pivot in pivots}) > 1 or any(pivot.spread.atoms for pivot in pivots):
            return None
        outers = [pivot.outer.xreplace({self.z: each}) for pivot, each in zip(pivots, (u, v), strict=True)]
        one, other = (pivot.spread.renamed(each) for pivot, each in zip(pivots, (u, v), strict=True))
        if not self.samples.apart(*parts):
            self.work.remark("sampling.independent_forms", forms=[self.samples.page(p.statistic) for p in (one, other)])
        constants = [arg for arg in expr.args if not self.samples.atoms(arg)]
        outer = expr.xreplace(dict(zip(atoms, outers, strict=True))) if by_atoms else expr.func(*outers, *constants)
        return outer, Joint(u, v, one, other, one.span.density * other.span.density)

    def _pair(self, inner: sp.Expr) -> Pivot | None:
        if (summand := self.samples.summand(inner)) and not summand.place:
            if not (summand.size.is_Integer and summand.size <= _LONGEST_WRITTEN_OUT):
                return None
            places = map(self.work.tree, range(1, summand.size + 1))
            written_out = sp.Add(*(self.samples.at_place(summand.term, place) for place in places))
            return self._itself(replace(self.of(written_out), statistic=inner))
        if len(self.samples.atoms(inner)) < 2 or not (found := self.joint(inner)):
            return None
        integrated_out = convolved if found[1].first.discrete else combined
        return self._itself(integrated_out(self.samples, inner, *found, self.z))
