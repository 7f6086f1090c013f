"""Writes a block's expressions as kernel code with explicit types.

Whatever cannot change during a run is taken out of the code and becomes an argument. That is why
a new parameter value needs no new compilation.
"""

import ast
import builtins
import functools
import keyword
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from habitsim.engine.description import (
    Array,
    Block,
    Builtin,
    Distribution,
    Element,
    Table,
    UnsupportedError,
    names_in,
)
from habitsim.engine.evaluating import STEP_MARGIN, called, evaluate, operands
from habitsim.engine.folding import folded
from habitsim.engine.layout import UNIFORM
from habitsim.engine.routines import VOCABULARY
from habitsim.engine.simplifying import assuming

BOOLEAN, WHOLE, SINGLE, DOUBLE = (np.dtype(kind) for kind in (bool, np.int64, "f4", "f8"))

_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "&", ast.Or: "|",
    ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">",
}  # fmt: skip
_DIVISIONS: dict[type, str] = {ast.FloorDiv: "floor_divide", ast.Mod: "remainder"}
_EXACT_FUNCTIONS = {"abs": "absolute", "clip": "clip", "sign": "sign"}
_ROUNDING = "int", "floor", "ceil", "timestep"
_LONGEST_PRODUCT = 6


@dataclass(frozen=True)
class Fixed:
    """An argument: the value of an expression that a run does not change, or one per element."""

    value: ast.expr
    dtype: np.dtype
    each: bool


@dataclass(frozen=True, eq=False)
class Stream:
    """An argument: the source of the random numbers of one call in the code."""

    distribution: Distribution
    tiled: bool


@dataclass(frozen=True)
class Place:
    """An argument: the address of an array's element `offset`."""

    array: Array
    offset: int = 0


# A string names something that the block's kind provides, such as its list of events.
type Argument = Fixed | Stream | Place | Table | str


@dataclass(frozen=True)
class Term:
    """Code and its type; a `fixed` value has no code until the dtype that is wanted is known."""

    code: str
    dtype: np.dtype
    varies: bool = False  # between elements
    instant: bool = False  # follows from the time
    fixed: ast.expr | None = None
    counted: bool = False  # follows from whole numbers alone


def type_name(dtype: np.dtype) -> str:
    return "boolean" if dtype == BOOLEAN else dtype.name


def fixed_values(block: Block, node: ast.expr, count: int) -> Any:
    """The value of a fixed expression, for the first `count` elements where they differ."""
    values: dict[str, Any] = {}
    for name in names_in(node):
        meaning = block.names.get(name)
        if isinstance(meaning, Element):
            values[name] = meaning.array.read()[meaning.offset : meaning.offset + count]
        elif isinstance(meaning, bool | int | float):
            values[name] = meaning
    with np.errstate(all="ignore"):
        return evaluate(node, values)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


class Expressions:
    """Writes expressions, and collects the arguments and opening lines that they need.

    A subclass says how the present element's variables, fixed values and noise are reached.
    """

    def __init__(self, block: Block, real: np.dtype, steady: set[str], reserved: set[str]) -> None:
        self.block, self.real = block, real
        self.arguments: list[Argument] = []
        self.opening: list[str] = []
        self.terms: dict[str, Term] = {}
        self._steady = steady  # names of elements that are fixed
        self._taken = {*VOCABULARY, *vars(builtins), *keyword.kwlist, *reserved}
        self._named: dict[Any, str] = {}

    def variable(self, element: Element, name: str) -> Term:
        raise NotImplementedError

    def own(self, pointer: str) -> str:
        raise NotImplementedError

    def random(self, distribution: Distribution) -> Term:
        raise NotImplementedError

    def local(self, wanted: str) -> str:
        """A name that the routine does not use yet."""
        name, count = wanted, 1
        while name in self._taken:
            count += 1
            name = f"{wanted}{count}"
        self._taken.add(name)
        return name

    def argument(self, argument: Argument, name: str, opening: str, key: Any = None) -> str:
        """The local name of an argument; `opening` makes its value out of the word `{}`."""
        key = key or argument
        if key not in self._named:
            self._named[key] = name if isinstance(argument, str) else self.local(name)
            word = f"arguments[{len(self.arguments)}]"
            self.opening.append(f"{self._named[key]} = {opening.format(word)}")
            self.arguments.append(argument)
        return self._named[key]

    def code(self, term: Term, dtype: np.dtype) -> str:
        """The code of a term as `dtype`."""
        if term.fixed is None:
            return term.code if term.dtype == dtype else f"cast({term.code}, {type_name(dtype)})"
        if term.varies:
            stored = np.dtype(np.uint8) if dtype == BOOLEAN else dtype
            key = ast.dump(term.fixed), stored
            opening = f"pointer({{}}, {stored.name})"
            array = self.argument(Fixed(term.fixed, stored, each=True), "fixed", opening, key)
            return self.code(Term(self.own(array), stored), dtype)
        opening = f"cast(number({{}}), {type_name(dtype)})" if dtype != WHOLE else "{}"
        return self.argument(Fixed(term.fixed, dtype, each=False), "c", opening)

    def term(self, node: ast.expr) -> Term:
        fixed = self._as_fixed(node)
        if fixed is not None:
            kind = np.asarray(fixed_values(self.block, fixed, 1)).dtype.kind
            varies = any(name in self._steady for name in names_in(fixed))
            return Term("", {"b": BOOLEAN, "f": DOUBLE}.get(kind, WHOLE), varies, fixed=fixed)
        if isinstance(node, ast.Name):
            meaning = self.block.names.get(node.id)
            if isinstance(meaning, Element):
                return self.variable(meaning, node.id)
            return self.terms[node.id]
        if choice := self._choice(node):
            return choice
        rounds = called(node) in _ROUNDING or type(getattr(node, "op", None)) in _DIVISIONS
        if self.real == SINGLE and (rounds or isinstance(node, ast.Compare)) and self.counts(node):
            self.real = DOUBLE  # so that int(i/10), say, is exact
            term, self.real = self.term(node), SINGLE
            return term
        if isinstance(node, ast.Call):
            return self._function(node)
        if isinstance(node, ast.BinOp):
            return self._arithmetic(node)
        if isinstance(node, ast.Compare):
            return self._comparison(node)
        terms = [self.term(operand) for operand in operands(node)]
        if isinstance(node, ast.BoolOp):
            joint = f" {_SYMBOLS[type(node.op)]} "
            return self._apply(f"({joint.join(['{}'] * len(terms))})", terms, BOOLEAN)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._apply("(~{})", terms, BOOLEAN)
        if isinstance(node, ast.UnaryOp):
            pattern = "(-{})" if isinstance(node.op, ast.USub) else "{}"
            return self._apply(pattern, terms, self._common(terms))
        raise UnsupportedError.of(self.block.name, f"the expression {ast.unparse(node)!r}")

    def _as_fixed(self, node: ast.expr, *, whole: bool = True) -> ast.expr | None:
        """`node` in terms of constants alone, if it is fixed and worth an argument."""
        if isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.Name):
            meaning = self.block.names.get(node.id)
            if isinstance(meaning, Element):
                return node if node.id in self._steady and not whole else None
            return self.terms[node.id].fixed if node.id in self.terms else node
        if name := called(node):
            meaning = self.block.names.get(name, Builtin(name))
            if not isinstance(meaning, Builtin) or meaning.name == "poisson":
                return None
            name = meaning.name
        parts = []
        for operand in operands(node):
            if (part := self._as_fixed(operand, whole=False)) is None:
                return None
            parts.append(part)
        if isinstance(node, ast.BinOp):
            return ast.BinOp(parts[0], node.op, parts[1])
        if isinstance(node, ast.Compare):
            return ast.Compare(parts[0], node.ops, parts[1:])
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, parts)
        if isinstance(node, ast.UnaryOp):
            return ast.UnaryOp(node.op, parts[0])
        return _call(name, *parts) if name else None

    def counts(self, node: ast.expr) -> bool:
        """Whether `node` varies between elements with whole numbers alone."""
        kinds = set()
        for name in names_in(node):
            meaning, term = self.block.names.get(name), self.terms.get(name)
            if isinstance(meaning, Element) and not meaning.shared:
                kinds.add(meaning.array.dtype.kind)
            elif isinstance(meaning, Distribution):
                kinds.add("f")
            elif term and term.varies:
                kinds.add("i" if term.counted else term.dtype.kind)
        return kinds == {"i"}

    def _choice(self, node: ast.expr) -> Term | None:
        """A choice between two fixed numbers, if `node` varies only with one truth value."""
        flags = {
            name
            for name in names_in(node)
            if isinstance(meaning := self.block.names.get(name), Element)
            and meaning.array.dtype == BOOLEAN
        }
        if len(flags) != 1 or self._as_fixed(assuming(node, flags, True)) is None:
            return None
        outcomes = [self.term(assuming(node, flags, truth)) for truth in (True, False)]
        if outcomes[0].dtype != DOUBLE:
            return None
        flag = self.term(ast.Name(flags.pop()))
        dtype = self._common([flag, *outcomes])
        yes, no = (self.code(outcome, dtype) for outcome in outcomes)
        varies = any(term.varies for term in (flag, *outcomes))
        return Term(f"where({flag.code}, {yes}, {no})", dtype, varies)

    def _common(self, terms: list[Term], *, floating: bool = False) -> np.dtype:
        """The dtype in which terms are combined."""
        if not floating and all(term.dtype.kind != "f" for term in terms):
            return WHOLE
        double = any(t.instant or (t.varies and not t.fixed and t.dtype == DOUBLE) for t in terms)
        return DOUBLE if double or not any(term.varies for term in terms) else self.real

    def _apply(
        self, pattern: str, terms: list[Term], dtype: np.dtype, result: np.dtype | None = None
    ) -> Term:
        code = pattern.format(*(self.code(term, dtype) for term in terms))
        result = dtype if result is None else result
        instant = result != BOOLEAN and any(term.instant for term in terms)
        return Term(code, result, any(term.varies for term in terms), instant)

    def _arithmetic(self, node: ast.expr) -> Term:
        if self.real == SINGLE:
            node = folded(node, lambda part: self._as_fixed(part, whole=False) is not None)
        assert isinstance(node, ast.BinOp)
        kind = type(node.op)
        if kind is ast.Pow:
            return self._power(node)
        return self._binary(kind, self.term(node.left), self.term(node.right))

    def _binary(self, kind: type, *both: Term) -> Term:
        terms = list(both)
        if kind not in _DIVISIONS and kind not in _SYMBOLS:
            raise UnsupportedError.of(self.block.name, f"the operator {kind.__name__}")
        pattern = f"{_DIVISIONS[kind]}({{}}, {{}})" if kind in _DIVISIONS else None
        dtype = self._common(terms, floating=kind is ast.Div)
        return self._apply(pattern or f"({{}} {_SYMBOLS[kind]} {{}})", terms, dtype)

    def _power(self, node: ast.BinOp) -> Term:
        base = self.term(node.left)
        exponent = None if names_in(node.right) else evaluate(node.right, {})
        dtype = self._common([base], floating=True)
        if exponent in (0.5, -0.5):
            root = self._apply("sqrt({})", [base], dtype)
        elif exponent and abs(exponent) in range(1, _LONGEST_PRODUCT + 1):
            whole = isinstance(exponent, int)
            pattern = f"({' * '.join(['{0}'] * int(abs(exponent)))})"
            root = self._apply(pattern, [base], self._common([base]) if whole else dtype)
        else:
            terms = [base, self.term(node.right)]
            return self._apply("power({}, {})", terms, self._common(terms, floating=True))
        return root if exponent > 0 else self._binary(ast.Div, self.term(ast.Constant(1)), root)

    def _comparison(self, node: ast.Compare) -> Term:
        left, right = operands(node)
        if called(left) == "timestep" and isinstance(node.ops[0], ast.GtE):
            elapsed, dt = operands(left)
            least = _call("_least_time", right, dt)
            if self._as_fixed(least) is not None and self.term(right).dtype == WHOLE:
                left, right = elapsed, least  # refractoriness, without a division
        terms = [self.term(left), self.term(right)]
        pattern = f"({{}} {_SYMBOLS[type(node.ops[0])]} {{}})"
        return self._apply(pattern, terms, self._common(terms), BOOLEAN)

    def _function(self, node: ast.Call) -> Term:
        meaning = self.block.names[str(called(node))]
        terms = [self.term(argument) for argument in node.args]
        if isinstance(meaning, Distribution):
            return self.random(meaning)
        if isinstance(meaning, Table):
            return self._lookup(meaning, terms)
        name = meaning.name  # type: ignore[union-attr]
        if name == "int":
            return self._apply("{}", terms, WHOLE)
        if name == "timestep":
            pattern = f"cast(({{0}} + {STEP_MARGIN} * {{1}}) / {{1}}, int64)"
            return self._apply(pattern, terms, DOUBLE, WHOLE)
        if name == "poisson":
            terms.append(self.random(Distribution(UNIFORM)))
            return replace(self._apply("poisson({}, {})", terms, DOUBLE), instant=False)
        if name in _EXACT_FUNCTIONS:
            pattern = f"{_EXACT_FUNCTIONS[name]}({', '.join(['{}'] * len(terms))})"
            return self._apply(pattern, terms, self._common(terms))
        dtype = self._common(terms, floating=True)
        if name in ("floor", "ceil"):
            return self._apply(f"{name}({{}})", terms, dtype)
        result = self.real if terms[0].varies else DOUBLE
        if name in ("sin", "cos") and result == SINGLE:
            return replace(self._apply(f"{name}32({{}})", terms, dtype, result), instant=False)
        dtype = dtype if name == "tan" else result
        return replace(self._apply(f"{name}({{}})", terms, dtype), instant=False)

    def _lookup(self, table: Table, terms: list[Term]) -> Term:
        values = self.argument(table, "table", "pointer({}, float64)")
        time, *column = terms
        rows, *columns = table.values.shape
        constant = functools.partial(self.constant, dtype=DOUBLE)
        row = f"({self.code(time, DOUBLE)} / {constant(table.dt / table.parts)} + 0.5)"
        row = f"cast({row} / {constant(table.parts)}, int64)"
        index = f"clip({row}, 0, {self.constant(rows - 1, WHOLE)})"
        code = f"gather({values}, {index})"
        if column:
            wanted, width = self.code(column[0], WHOLE), self.constant(columns[0], WHOLE)
            code = f"gather({values}, {index} * {width} + clip({wanted}, 0, {width} - 1))"
            code = f"where(({wanted} >= 0) & ({wanted} < {width}), {code}, {constant(np.nan)})"
        found = Term(code, DOUBLE, any(term.varies for term in terms))
        return Term(self.code(found, self.real), self.real, True) if found.varies else found

    def constant(self, value: float, dtype: np.dtype) -> str:
        return self.code(self.term(ast.Constant(value)), dtype)
