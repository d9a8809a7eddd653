"""A written formula as a tree, whose leaves are `Name`s. Where brackets are left out, each fair extent is a choice.

Beside the heads of the notation it has "call" (a name, a list of arguments and a list of conditions), "group" for
brackets, "over" for `max_i` and its kin, and `NOTHING` for a limit or an index that was left out.
"""

from dataclasses import replace

from derive.checking.reading.atoms import BRACKETS, Atoms
from derive.checking.reading.choices import UnreadableError
from derive.checking.reading.groups import Group, Item
from derive.checking.reading.names import DOTS, INVERSE, NOTHING, Name, letter_of, subscripts
from derive.checking.reading.spellings import RELATIONS
from derive.notation.tree import (
    ONE,
    Node,
    Num,
    Op,
    Sym,
    args_of,
    head_of,
    mul,
    op,
    operands,
    walk,
)

_PREFIXES = {"log", "exp", "det", "trace", "sin", "cos", "tan", "tanh", "sinh", "cosh", "sign", "sqrt"}
_EXTREMES = ("max", "min", "argmax", "argmin", "arg", "lim")
_BIG = ("\\sum", "\\prod", "\\int", "\\iint", "\\nabla", "\\partial", *_EXTREMES)
_ENDS = {"", "+", "-", "\\pm", "\\mp", *RELATIONS}
_DIFFERENTIALS = ("d", "\\partial", "\\delta")


def ungrouped(node: Node) -> Node:
    return ungrouped(args_of(node)[0]) if head_of(node) == "group" else node


def call(name: Name, inside: Node) -> Node:
    what, given = args_of(inside) if head_of(inside) == "|" else (inside, op("list"))
    return op("call", name, Op("list", operands(what, "list")), given)


class Grammar(Atoms):
    def total(self) -> Node:
        terms = [self._signed()]
        while self.peek() in ("+", "-", "\\pm", "\\mp"):
            terms.append(self._signed())
        return Op("+", tuple(terms)) if len(terms) > 1 else terms[0]

    def _signed(self) -> Node:
        signs = []
        while sign := self.accept("+", "-", "\\pm", "\\mp"):
            signs.append(sign)
        term = op("plus_minus", self.product()) if {*signs} - {"+", "-"} else self.product()
        return -term if (signs.count("-") + signs.count("\\mp")) % 2 else term

    def _at_end(self) -> bool:
        return self.peek() in _ENDS or self.peek() == "|" or (self.integrals > 0 and self._at_differential())

    def _at_differential(self) -> bool:
        ahead = self.peek(1)
        return (
            self.peek() == "d" and (ahead.isalpha() or ahead in ("(", "{") or ahead[:1] == "\\") and ahead not in _ENDS
        )

    def product(self) -> Node:
        result = mul(*self._factors())
        while self.accept("|"):
            result = self._evaluated(result)
            result = result if self._at_end() else mul(result, *self._factors())
        return result

    def _factors(self) -> list[Node]:
        if slashed := self._slashed_derivative():
            return [slashed]
        factors = [self.factor()]
        while not self._at_end():
            if self.accept("/"):
                factors = [mul(*factors) / self._operand(self._stops(narrow_first=False))]
            else:
                self.accept("*")
                factors.append(-self.factor() if self.accept("-") else self.factor())
        return factors

    def _stops(self, *, narrow_first: bool) -> list[int]:
        """Where an operand with no brackets may end: at the next operator, after one factor, or with the term."""
        start, natural = self.position, None
        ends: list[int] = []
        while not ends or not (self._at_end() or (self.peek() == "/" and not narrow_first)):
            breaks = self.peek() in ("*", "/", *_BIG, *_PREFIXES, "\\frac", *(BRACKETS if narrow_first else ()))
            natural = natural or (self.position if ends and breaks else None)
            self.accept("*", "/", "-")
            self.factor()
            ends.append(self.position)
        self.position = start
        if self.peek() in BRACKETS:
            return [ends[0]]
        return list(dict.fromkeys([natural or ends[-1], ends[0], *ends[1:] * narrow_first]))

    def _operand(self, stops: list[int]) -> Node:
        end = self.choices.pick(self.key("extent"), stops)
        items, self.position = self.items[self.position : end], end
        return self.inner(items).whole()

    def factor(self) -> Node:
        """Each is read once, however many operators look ahead over it."""
        if (start := self.position) not in self.read:
            self.read[start] = self._factor(), self.position
        node, self.position = self.read[start]
        return node

    def _factor(self) -> Node:
        text = self.peek()
        if text in ("\\sum", "\\prod") or self._is_greek_operator():
            return self._series()
        if text in ("\\int", "\\iint"):
            return self._integral()
        if text in _EXTREMES:
            return self._extreme()
        if text in _PREFIXES:
            return self._function()
        if text in ("\\nabla", "\\partial"):
            return self._gradient()
        if text == "\\frac":
            self.take()
            top, bottom = self.argument(), self.argument()
            if slope := self._derivative(top, bottom):
                return slope
            return self._suffixed(self.inner(top).whole() / self.inner(bottom).whole())
        node = self.atom()
        return self._suffixed(self._named(node) if isinstance(node, Name) and node != DOTS else node)

    def _is_greek_operator(self) -> bool:
        below = self.items[self.position + 2] if self.peek(1) == "_" and self.peek(2) else None
        runs = isinstance(below, Group) and any(item.text == "=" for item in below.items)
        return self.peek() in ("\\Sigma", "\\Pi") and runs

    def _named(self, name: Name) -> Node:
        name, exponent = self.marked(name)
        if name.letter == "Phi" and [item.text for item in exponent] == ["-", "1"]:
            name, exponent = replace(name, sub=(INVERSE,)), []
        node: Node = name
        group = self.items[self.position] if self.peek() in (*BRACKETS, "{") else None
        if isinstance(group, Group) and group.opening == "{":
            inner = group.items[0] if len(group.items) == 1 and isinstance(group.items[0], Group) else None
            group = inner or (
                group if name.letter in ("E", "Var", "Cov", "Pr", "bias", "mse", "se", "indicator") else None
            )
        if isinstance(group, Group) and group.opening == "(" and not group.items:
            self.take()
        elif isinstance(group, Group) and group.opening in (*BRACKETS, "{") and group.items:
            inside = self.inner(group.items).whole()
            if self.is_call(name, inside, self.choices):
                self.take()
                node = call(name, inside)
        if (
            node is name
            and name.letter in ("E", "Var")
            and not self._at_end()
            and self.is_call(name, NOTHING, self.choices)
        ):
            node = call(name, self._operand(self._stops(narrow_first=True)))
        elif head_of(node) == "call" and name.letter == "E" and self.peek() == "^" and not exponent:
            inside = ungrouped(args_of(args_of(node)[1])[0])
            if self.choices.pick(self.key("moment"), (False, True)) != (head_of(inside) == "+"):
                return call(name, self._suffixed(op("group", inside)))
        return self._raised(node, exponent) if exponent else node

    def _raised(self, base: Node, exponent: list[Item]) -> Node:
        texts = [item.text for item in exponent]
        if texts in (["\\top"], ["\\prime"]):
            return op("transpose", base)
        if texts == ["-", "\\top"]:
            return op("transpose", base) ** -ONE
        return base ** self.inner(exponent).whole()

    def _suffixed(self, node: Node) -> Node:
        while self.peek() in ("^", "_", "!", "'"):
            if mark := self.accept("!", "'"):
                node = op("factorial" if mark == "!" else "transpose", node)
            elif head_of(node) == "group" and "_" in (self.peek(), self.peek(2) if self.peek() == "^" else ""):
                node = self._evaluated(node)
            else:
                below, above = self.scripts()
                if below and not (head_of(node) == "norm" and [item.text for item in below] in (["2"], ["F"])):
                    raise UnreadableError("unexpected", "_")
                node = self._raised(node, above) if above else node
        return node

    def _evaluated(self, body: Node) -> Node:
        """`[F]_a^b`, or `F |_{x = a}`."""
        below, above = self.scripts()
        low = self.inner(below).whole()
        variable: Node = NOTHING
        if not above:
            for point in operands(low, "list"):
                body = op("at", body, *(args_of(point) if head_of(point) == "=" else (NOTHING, point)))
            return body
        if head_of(low) == "=":
            variable, low = args_of(low)
        high = self.inner(above).whole()
        return op("between", body, variable, low, args_of(high)[1] if head_of(high) == "=" else high)

    def _function(self) -> Node:
        head = self.take().text
        below, above = self.scripts()
        if self.peek() in (*BRACKETS, "{"):
            inside = self.atom()
            # `\log(1 - p)^n` is mostly the logarithm of the power, and `\exp(x)^n` is the same either way.
            if head == "log" and self.peek() in ("^", "!") and self.choices.pick(self.key("power"), (True, False)):
                inside = self._suffixed(inside)
        else:
            inside = -self.product() if self.accept("-") else self._operand(self._stops(narrow_first=True))
        node: Node = op(head, ungrouped(inside))
        if below and [item.text for item in below] != ["e"]:
            node = node / op("log", self.inner(below).whole())
        return self._suffixed(self._raised(node, above) if above else node)

    def _limits(self) -> tuple[Node, Node, Node]:
        below, above = self.scripts()
        start = self.inner(below).whole() if below else NOTHING
        high = self.inner(above).whole() if above else NOTHING
        match start:
            case Op("=" | ">=", (index, low)):
                return index, low, high
            case Op("and", (Op("<=", (low, index)), Op("<=", (_, high)))):
                return index, low, high
            case Op("\\in" | "\\to", (index, target)):
                return index, target if start.head == "\\to" else NOTHING, high
            case Num():
                return NOTHING, start, high
        return start, NOTHING, high

    def _series(self) -> Node:
        head = "sum" if self.take().text in ("\\sum", "\\Sigma") else "prod"
        index, low, high = self._limits()

        def is_series(node: Node) -> bool:
            return head_of(node) in ("sum", "prod", "over")

        def runs(node: Node) -> bool:
            letters = subscripts(node)
            if index == NOTHING:
                return bool({*letters} & {*"ijk"})
            return letter_of(index) in letters or (index in walk(node, is_series) and letter_of(index) not in "nN")

        start = self.position
        self.accept("-")
        factors, ends = [self.factor()], [self.position]
        while not self._at_end():
            self.accept("*", "/")
            factors.append(self.factor())
            ends.append(self.position)
        last = max((k for k, factor in enumerate(factors) if runs(factor)), default=0)
        stops = [ends[-1], ends[last]]
        if head == "sum":  # A factor that is free of the index may as well stand outside.
            stops = stops[:1] if not any(head_of(f) == "sum" for f in factors[last + 1 :]) else stops[1:]
        elif any(head_of(part) in ("sum", "prod") for factor in factors[last + 1 :] for part in walk(factor)):
            stops.reverse()
        reach = None
        while head == "sum" and index != NOTHING and self.peek() in ("+", "-"):
            if runs(self._signed()):
                reach = self.position
        self.position = start
        body = self._operand([reach, *stops] if reach else list(dict.fromkeys(stops)))
        return op(head, body, index, low, high)

    def _integral(self) -> Node:
        count = 1 + (self.take().text == "\\iint")
        below, above = self.scripts()
        low, high = (self.inner(end).whole() for end in (below, above)) if below and above else (NOTHING, NOTHING)
        low = args_of(low)[1] if head_of(low) == "=" else low
        if self._at_differential() and self.peek(2) not in _ENDS and self.peek(2) not in ("^", "_"):
            variable = self._differential()
            return op("integral", self.product(), variable, low, high)
        rest = self.items[self.position + 1 :]
        top = self.inner(rest[:1]).argument() if self.peek() == "\\frac" else []
        if len(top) == 2 and top[0].text == "d" and not any(item.text == "d" for item in rest):
            self.position += 2
            return op("integral", ONE / self.inner(self.argument()).whole(), self.inner(top[1:]).whole(), low, high)
        self.integrals += 1
        body = ONE if self._at_differential() else self.total()
        self.integrals -= 1
        for _ in range(count):
            if not self._at_differential():
                return op("integral", body, NOTHING, low, high)
            body = op("integral", body, self._differential(), low, high)
        return body

    def _differential(self) -> Node:
        self.take()
        variable = self.atom()
        if not isinstance(variable, Name):
            return ungrouped(variable)
        name, exponent = self.marked(variable)
        return self._raised(name, exponent) if exponent else name

    def _extreme(self) -> Node:
        head = self.take().text
        head += self.accept("max", "min") if head == "arg" else ""
        index, target, _ = self._limits()
        if head in ("max", "min") and self.peek() in BRACKETS and index == NOTHING:
            return self._suffixed(call(Name(head), ungrouped(self.atom())))
        if head_of(index) in (">", "<", "<=", "and"):
            index = next(part for part in walk(index) if isinstance(part, Name))
        if head in ("max", "min") and letter_of(index) in ("", *"ijk"):
            return op("over", self.factor(), index, Sym(head), NOTHING)
        return op("over", self.total(), index, Sym(head), target)

    def _gradient(self) -> Node:
        self.take()
        below, above = self.scripts()
        variable = self.inner(below).whole() if below else NOTHING
        body = op("diff", self._differentiated(), variable)
        return op("diff", body, variable) if above else body

    def _differentiated(self) -> Node:
        """What follows `d/dx`: the term, or everything if the brackets were forgotten."""
        start = self.position
        self._signed()
        ends = [self.position]
        while self.peek() in ("+", "-"):
            self._signed()
        ends, self.position = [*ends, *[self.position] * (self.position != ends[0])], start
        bar = next((k for k in range(start, ends[0]) if self.items[k].text == "|"), None)
        return self._operand([bar] if bar else ends[:1] if self.peek() in BRACKETS else ends)

    def _derivative(self, top: list[Item], bottom: list[Item]) -> Node | None:
        if not (top and len(bottom) > 1 and top[0].text in _DIFFERENTIALS and bottom[0].text == top[0].text):
            return None
        if bottom[1].text in _ENDS or (top[1:] and top[1].text in _ENDS and top[0].text == "d"):
            return None
        above = self.inner(top[1:])
        degree = above.inner(raised).whole() if (raised := above.scripts()[1]) else ONE
        body = above.inner(above.items[above.position :]).whole() if above.peek() else self._differentiated()
        cuts = [k for k, item in enumerate(bottom) if item.text == bottom[0].text]
        parts = [bottom[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], len(bottom)], strict=True)]
        if len(parts) == 1 and degree != ONE:
            if not isinstance(degree, Num) or degree.value > 3:
                raise UnreadableError("too_deep")
            variable = self.inner(parts[0] if parts[0][0].text != "^" else parts[0][2:]).whole()
            if head_of(variable) == "^":
                base, power = args_of(variable)
                variable = (
                    base
                    if power == degree
                    else base ** (Num(power.value / degree.value) if isinstance(power, Num) else power)
                )
            variables = [variable] * int(degree.value)
        else:
            variables = [self.inner(part).whole() for part in reversed(parts)]
        for variable in variables:
            body = op("diff", body, ungrouped(variable))
        return body

    def _slashed_derivative(self) -> Node | None:
        """`dL/d\\theta`."""
        texts = [item.text for item in self.items[self.position : self.position + 12]]
        if not texts or texts[0] not in _DIFFERENTIALS[:2] or "/" not in texts or texts[1] in _ENDS:
            return None
        slash = self.position + texts.index("/")
        if self.peek(slash - self.position + 1) != texts[0] or _ENDS & {*texts[: texts.index("/")]}:
            return None
        end = next((k for k in range(slash, len(self.items)) if self.items[k].text in (*_ENDS, "|")), len(self.items))
        top, bottom, self.position = self.items[self.position : slash], self.items[slash + 1 : end], end
        return self._derivative(top, bottom)
