"""A network as the engine sees it: blocks of statements on arrays, in the order of a time step."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from habitsim.errors import HabitsimError, InputError


class UnsupportedError(InputError):
    """A network uses something that only Brian2's own code generation can run."""

    @classmethod
    def of(cls, name: str, feature: str) -> UnsupportedError:
        return cls(
            f"The fused engine cannot run {name!r}: it does not support {feature}. Use the brian2 "
            'engine (engine="brian2", --engine brian2 or habitsim.engine.run_brian2).'
        )


class DivergenceError(HabitsimError, FloatingPointError):
    """A variable has become NaN or infinite."""


@dataclass(eq=False)
class Array:
    """One of Brian2's arrays. `read` gives its present values, which can be written in place."""

    name: str
    owner: str
    dtype: np.dtype
    read: Callable[[], np.ndarray]
    variable: Any
    shared: bool = False
    constant: bool = False
    read_only: bool = False
    is_time: bool = False
    instant: bool = False  # holds moments of the simulation's time


@dataclass(frozen=True)
class Element:
    """The element of `array` that a name stands for: the block's own, or the one at `index`."""

    array: Array
    index: Element | None = None
    offset: int = 0
    shared: bool = False  # all take the first element

    def chain(self) -> Iterator[Element]:
        """This element and the indices that lead to it."""
        yield self
        if self.index:
            yield from self.index.chain()


@dataclass(frozen=True)
class Builtin:
    """One of Brian2's own functions."""

    name: str


@dataclass(frozen=True, eq=False)
class Table:
    """A TimedArray; a time is rounded to a `parts`-th of `dt` before its row is found."""

    values: np.ndarray
    dt: float
    parts: int


@dataclass(frozen=True)
class Distribution:
    """`mean + scale * x`, where x is uniform, normal, or binomial with `n` and `p`."""

    family: int
    mean: float = 0.0
    scale: float = 1.0
    n: int = 0
    p: float = 0.0


type Meaning = Element | Builtin | Table | Distribution | bool | int | float


@dataclass(frozen=True)
class Statement:
    """`target = value`, once for the block if `shared`, and only where `guard` is true."""

    target: str
    value: ast.expr
    dtype: np.dtype
    shared: bool = False
    guard: str | None = None


@dataclass(frozen=True, eq=False)
class Clock:
    dt: float
    step: Array
    time: Array
    original: Any


@dataclass(frozen=True)
class Events:
    """A group's list of this step's events, with their count last, and the neurons that matter."""

    array: Array
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Pathway:
    """The synapses of `on_pre` or `on_post`: their ends, their delays in seconds, their queue."""

    sources: Array
    targets: Array
    delays: Array
    traces: list[str]  # the event-driven variables
    original: Any


@dataclass(frozen=True, eq=False)
class Monitor:
    """Where recorded rows go. `columns` maps each array to the name whose value it takes."""

    columns: dict[Array, str]
    length: Array
    original: Any


type Kind = Literal[
    "release", "update", "threshold", "reset", "pathway", "sum",
    "spikes", "states", "rates", "generator", "operation",
]  # fmt: skip


@dataclass(eq=False)
class Block:
    """What one Brian2 object does in a time step, to each of `size` elements or to its events.

    `parts` holds the arrays that its kind needs besides those that the statements name.
    """

    name: str
    kind: Kind
    clock: Clock
    size: int = 0
    statements: list[Statement] = field(default_factory=list)
    names: dict[str, Meaning] = field(default_factory=dict)
    parts: dict[str, Array] = field(default_factory=dict)
    events: Events | None = None
    pathway: Pathway | None = None
    monitor: Monitor | None = None
    targets: range = range(0)  # the neurons that a sum sets
    action: Callable[[], None] | None = None  # an operation; a generator's preparation for a run

    def elements(self) -> list[Element]:
        return [meaning for meaning in self.names.values() if isinstance(meaning, Element)]

    def assigned(self) -> list[Element]:
        meanings = (self.names.get(statement.target) for statement in self.statements)
        return list(dict.fromkeys(m for m in meanings if isinstance(m, Element)))

    def written(self) -> set[Array]:
        changed = ("not_refractory", "lastspike", "total")
        parts = {self.parts[name] for name in changed if name in self.parts}
        return parts | {element.array for element in self.assigned()}


@dataclass(frozen=True, eq=False)
class Description:
    blocks: list[Block]
    clocks: list[Clock]
    arrays: list[Array]

    def written(self) -> set[Array]:
        return set().union(*(block.written() for block in self.blocks))

    def steady(self) -> set[Array]:
        """The arrays that are expected to keep their values through a run."""
        unwritten = set(self.arrays) - self.written()
        return {a for a in unwritten if not a.shared and (a.constant or not self.operated())}

    def operated(self) -> bool:
        """Whether Python code runs between the blocks."""
        return any(block.kind == "operation" for block in self.blocks)


def names_in(value: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(value) if isinstance(node, ast.Name)]
