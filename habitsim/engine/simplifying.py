"""Rewrites a block's statements so that they need less arithmetic, with the same results."""

import ast
import copy
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from habitsim.engine.description import (
    Block,
    Builtin,
    Distribution,
    Element,
    Meaning,
    Statement,
    names_in,
)


def substituted(node: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    class Substitute(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return values.get(name.id, name)

    return Substitute().visit(copy.deepcopy(node))


def assuming(node: ast.expr, names: set[str], truth: bool) -> ast.expr:
    """`node` with `truth` in the place of `names`."""
    return substituted(node, dict.fromkeys(names, ast.Constant(truth)))


def is_constant(meaning: Meaning | None) -> bool:
    """Whether a name stands for a number, or for a function that is not random."""
    return isinstance(meaning, int | float | Builtin) and meaning != Builtin("poisson")


def constants_of(block: Block) -> dict[str, ast.expr]:
    """The value of each temporary that is set once, from numbers alone."""
    assignments = Counter(statement.target for statement in block.statements)
    constants: dict[str, ast.expr] = {}
    for statement in block.statements:
        value = substituted(statement.value, constants)
        once = assignments[statement.target] == 1 and statement.target not in block.names
        if once and all(is_constant(block.names.get(name)) for name in names_in(value)):
            constants[statement.target] = value
    return constants


def _noise_inlined(block: Block) -> list[Statement]:
    """The statements, with a noise that is used once, as `xi` is, beside its other factors."""
    mentions = Counter(name for s in block.statements for name in (s.target, *names_in(s.value)))
    constants = constants_of(block)
    noises: dict[str, ast.expr] = {}
    statements = []
    for statement in block.statements:
        value = substituted(statement.value, noises)
        meanings = [block.names.get(name) for name in names_in(value) if name not in constants]
        noise = {type(meaning) for meaning in meanings if not is_constant(meaning)} == {
            Distribution
        }
        temporary = statement.target not in block.names and statement.dtype.kind == "f"
        if noise and temporary and not statement.shared and mentions[statement.target] == 2:
            noises[statement.target], value = value, ast.Constant(0.0)
        statements.append(replace(statement, value=value))
    return statements


def simplified(block: Block) -> list[Statement]:
    """The block's statements; those that matter only where a guard is true take it to be so."""
    needed_under: dict[str, set[Element | None]] = {}  # None: under any condition
    changed_later: set[object] = set()
    statements = []
    for statement in reversed(_noise_inlined(block)):
        target = block.names.get(statement.target)
        guards: set = {block.names.get(statement.guard or "")}
        if not isinstance(target, Element):
            guards = needed_under.pop(statement.target, {None})
        guard = guards.pop() if len(guards) == 1 else None
        if guard in changed_later:
            guard = None
        if guard:
            names = {name for name, meaning in block.names.items() if meaning == guard}
            statement = replace(statement, value=assuming(statement.value, names, True))
        for name in names_in(statement.value):
            needed_under.setdefault(name, set()).add(guard)
        changed_later.add(target)
        statements.append(statement)
    return statements[::-1]
