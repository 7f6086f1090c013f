"""Takes the end of a fixed refractory period out of a group's update, into a block of its own.

That block keeps, for each vector of neurons, the time at which the next of them is released, and
leaves the vector alone until then. The update is spared one or two arrays in double precision.
"""

import ast
from collections import Counter
from dataclasses import replace

import numpy as np

from habitsim.engine.description import Block, Description, Element, Statement, names_in
from habitsim.engine.evaluating import called
from habitsim.engine.expressions import BOOLEAN, DOUBLE, fixed_values
from habitsim.engine.layout import LANES, address, padded
from habitsim.engine.simplifying import constants_of, is_constant, substituted

_ELAPSED = "timestep(t - lastspike, dt)"


class Wake:
    """When to look at each vector of a group, and the shortest period that follows a spike."""

    def __init__(self, neurons: int) -> None:
        self._times, self._shortest = padded(-(-neurons // LANES), DOUBLE), np.zeros(1)
        self.words = {"wake": address(self._times), "shortest": address(self._shortest)}

    def reset(self, release: Block) -> None:
        """Look at every vector in the next step, since Python may have changed any neuron."""
        self._times[:] = -np.inf
        self._shortest[0] = np.min(fixed_values(release, release.statements[0].value, release.size))


def _steps(block: Block, statement: Statement, steady: set[Element]) -> ast.expr | None:
    """The steps of refractoriness, if `statement` is Brian2's test for a fixed number of them."""
    match substituted(statement.value, constants_of(block)):
        case ast.Compare(elapsed, [ast.GtE()], [steps]) if ast.unparse(elapsed) == _ELAPSED:
            meanings = (block.names.get(name) for name in names_in(steps))
            if called(steps) == "timestep" and all(is_constant(m) or m in steady for m in meanings):
                return steps
    return None


def _split(block: Block, steady: set[Element], assignments: Counter) -> list[Block]:
    first = next((statement for statement in block.statements if not statement.shared), None)
    if block.kind != "update" or not first or first.target != "not_refractory":
        return [block]
    steps, free = _steps(block, first, steady), block.names.get("not_refractory")
    if steps is None or not isinstance(free, Element) or len(free.array.read()) != block.size:
        return [block]
    spike = block.names["lastspike"]
    assert isinstance(spike, Element)
    if free.index or assignments[free.array] > 1 or assignments[spike.array]:
        return [block]
    lines = (
        ("_period", f"_least_time({ast.unparse(steps)}, dt)", DOUBLE),
        ("_end", "lastspike + _period", DOUBLE),
        ("not_refractory", "t >= _end", BOOLEAN),
    )
    statements = [Statement(name, ast.parse(text, mode="eval").body, t) for name, text, t in lines]
    used = {first.target, *(name for s in statements for name in names_in(s.value))}
    names = {name: meaning for name, meaning in block.names.items() if name in used}
    release = Block(f"{block.name}_release", "release", block.clock, block.size, statements, names)
    release.parts = {"lastspike": spike.array}
    return [release, replace(block, statements=[s for s in block.statements if s is not first])]


def with_releases(description: Description) -> Description:
    """The description, with a release before each update where only spikes make refractory."""
    steady = {Element(array) for array in description.steady()}
    targets = (b.names.get(s.target) for b in description.blocks for s in b.statements)
    assignments = Counter(target.array for target in targets if isinstance(target, Element))
    blocks = [part for block in description.blocks for part in _split(block, steady, assignments)]
    return replace(description, blocks=blocks)
