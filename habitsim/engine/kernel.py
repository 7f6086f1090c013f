"""A network's kernel: its routines, their arguments, and the time loop's schedule."""

import ast
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from habitsim.engine import layout, routines
from habitsim.engine.compiling import compiled, source_of
from habitsim.engine.description import Array, Block, Description, Element, Table, UnsupportedError
from habitsim.engine.emitting import Routine, emit
from habitsim.engine.expressions import Argument, Fixed, Place, Stream
from habitsim.engine.layout import address
from habitsim.engine.memory import Memory, scalar_word
from habitsim.engine.noise import Noise
from habitsim.engine.pathways import Delivery
from habitsim.engine.precision import Precision
from habitsim.engine.recording import Recorder
from habitsim.engine.releasing import Wake
from habitsim.engine.threads import LEAST_SHARED
from habitsim.errors import InputError

_ALWAYS, _NEVER = np.ones(1, np.int32), np.zeros(1, np.int32)


def emit_all(description: Description, precision: Precision) -> dict[Block, Routine]:
    """The routine of each block that has generated code."""
    steady = description.steady()
    return {
        block: emit(block, precision, steady)
        for block in description.blocks
        if block.kind not in ("operation", "generator")
    }


def listing(description: Description, real: np.dtype) -> str:
    """The kernel's source, with the blocks that use each routine and their fixed values."""
    users: dict[str, list[str]] = {}
    for block, routine in emit_all(description, Precision(description, real)).items():
        users.setdefault(routine.source, []).append(f"# {block.name}")
        users[routine.source] += [
            f"#   arguments[{number}]: {ast.unparse(argument.value)}"
            for number, argument in enumerate(routine.arguments)
            if isinstance(argument, Fixed)
        ]
    schedule = [f"#   {block.name}, every {block.clock.dt:g} s" for block in description.blocks]
    parts = [["# The schedule:", *schedule, source_of(routines.advance)]]
    parts += [[*notes, source] for source, notes in users.items()]
    return "\n\n".join("\n".join(lines) for lines in parts)


@dataclass(eq=False)
class Entry:
    """A place in the schedule. `attend` is what Python does when the time loop stops there."""

    block: Block
    source: str | None = None
    words: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    event_count: int = address(_ALWAYS)  # the entry is skipped while this is zero
    divisible: bool = False
    attend: Callable[[], None] | None = None
    given: dict[str, int] = field(default_factory=dict)  # the word of each argument that has a name

    def give(self, values: dict[str, int]) -> None:
        for name in values.keys() & self.given.keys():
            self.words[self.given[name]] = values[name]


def _check_indices(block: Block, element: Element) -> None:
    assert element.index
    indices, size = element.index.array.read(), len(element.array.read())
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise InputError(
            f"In {block.name!r}, the index {element.index.array.name!r} must lie from 0 to "
            f"{size - 1}; it ranges from {indices.min()} to {indices.max()}."
        )


def _stream_labels(blocks: list[Block]) -> dict[Block, str]:
    """Names for blocks that do not depend on the numbers in Brian2's automatic names."""

    def traits(block: Block) -> tuple:
        numbers = [int(digits) for digits in re.findall(r"\d+", block.name)]
        return block.size, [statement.target for statement in block.statements], numbers

    labels, seen = {}, Counter[str]()
    for block in sorted(blocks, key=traits):
        stem = re.sub(r"_\d+", "", block.name)
        seen[stem] += 1
        labels[block] = f"{stem} {seen[stem]}"
    return labels


class Kernel:
    """Compiled code bound to a network's state. A run is `prepare`, `begin`, `advance`s, `end`."""

    def __init__(self, description: Description, real: np.dtype, noise: Noise) -> None:
        self.description, self.real, self._noise = description, real, noise
        self.precision = Precision(description, real)
        self.memory = Memory(self.precision, description.written())
        self.entries: list[Entry] = []
        self.recorders: dict[Block, Recorder] = {}
        self._deliveries: list[tuple[Delivery, Entry, Entry]] = []
        self._tiled: list[tuple[np.ndarray, np.ndarray]] = []  # streams and their clocks' steps
        self._wakes: dict[Array, Wake] = {}  # by `lastspike`
        self._labels = _stream_labels(description.blocks)
        emitted = emit_all(description, self.precision)
        for block in description.blocks:
            if block.kind == "operation" and block.action:
                attend = functools.partial(self.memory.operate, block.action)
                self.entries.append(Entry(block, attend=attend))
            elif block.kind == "generator":
                self.entries.append(
                    Entry(block, source_of(routines.generate), np.zeros(8, np.int64))
                )
            else:
                self._add(block, emitted[block])
        self._clocks = np.zeros((len(description.clocks), layout.CLOCK_WORDS), np.int64)
        self._schedule = np.zeros((len(self.entries), layout.ENTRY_WORDS), np.int64)
        self._words = np.zeros(6, np.int64)
        loop = compiled(source_of(routines.advance)).ctypes
        self.advance = functools.partial(loop, address(self._words))

    def _add(self, block: Block, routine: Routine) -> None:
        self._guard_indices(block)
        streams = itertools.count()
        words = [self._word(block, argument, streams) for argument in routine.arguments]
        entry = Entry(block, routine.source, np.array(words, np.int64), divisible=routine.divisible)
        entry.given = {a: n for n, a in enumerate(routine.arguments) if isinstance(a, str)}
        entry.give({name: address(array.read()) for name, array in block.parts.items()})
        entry.give({"first_neuron": block.targets.start, "last_neuron": block.targets.stop})
        if block.events:
            events = block.events.array.read()
            entry.give({"events": address(events), "event_count": address(events[-1:])})
            entry.give({"first_neuron": block.events.start, "last_neuron": block.events.stop})
            if block.kind in ("reset", "spikes"):
                entry.event_count = address(events[-1:])
        if "wake" in entry.given:
            entry.give(self._wakes.setdefault(block.parts["lastspike"], Wake(block.size)).words)
        if block.kind == "release":
            reset = functools.partial(self._wakes[block.parts["lastspike"]].reset, block)
            self.memory.follow([e.array for e in block.elements() if not e.shared], reset)
        if block.monitor:
            recorder = self.recorders[block] = Recorder(block)
            entry.give(recorder.words)
            entry.attend = recorder.flush
        if block.pathway:
            delivery = Delivery(block)
            queue = Entry(block, None, delivery.queue_words)
            queue.attend = lambda: entry.give({"due": delivery.grow()})
            self._deliveries.append((delivery, queue, entry))
            self.entries.append(queue)
        self.entries.append(entry)

    def _guard_indices(self, block: Block) -> None:
        """See to it that no index which a user can set leads outside its array."""
        for element in {link for named in block.elements() for link in named.chain()}:
            if not element.index:
                continue
            index = element.index.array
            if index in self.description.written():
                raise UnsupportedError.of(block.name, f"code that changes the index {index.name!r}")
            if not index.read_only:
                self.memory.follow([index], functools.partial(_check_indices, block, element))
            elif element.array.name in ("N_incoming", "N_outgoing"):
                _check_indices(block, element)

    def _word(self, block: Block, argument: Argument, streams: Iterator[int]) -> int:
        if isinstance(argument, Place):
            return self.memory.address(argument)
        if isinstance(argument, Fixed):
            return (self.memory.derive if argument.each else scalar_word)(block, argument)
        if isinstance(argument, Table):
            return address(argument.values)
        if isinstance(argument, Stream):
            label = f"{self._labels[block]} {next(streams)} {argument.tiled}"
            draw = compiled(source_of(routines.draw)).address
            stream = self._noise.stream(label, argument.distribution, draw)
            if argument.tiled:
                self._tiled.append((stream, block.clock.step.read()))
            return address(stream)
        return 0

    def callbacks(self) -> dict[Array, Callable[[], None]]:
        """What must happen before an operation uses each array."""
        found: dict[Array, Callable[[], None]] = {}
        if not self.description.operated():
            return found
        for block in self.description.blocks:
            ends = [block.pathway.sources] if block.pathway else []
            fixed_size = [*ends, *(block.parts.values() if block.kind == "generator" else ())]
            found |= dict.fromkeys(fixed_size, lambda: None)
        for array in self.memory.arrays():
            found[array] = (
                (lambda: None) if array.read_only else functools.partial(self.memory.touch, array)
            )
        for block, recorder in self.recorders.items():
            assert block.monitor
            found |= dict.fromkeys([*block.monitor.columns, block.monitor.length], recorder.flush)
        return found

    def now(self) -> float:
        """The time of the present or next step."""
        return min(float(clock.time.read()[0]) for clock in self.description.clocks)

    def useful_threads(self) -> int:
        largest = max((entry.block.size for entry in self.entries if entry.divisible), default=0)
        return 2 * largest // LEAST_SHARED if largest >= LEAST_SHARED else 1

    def prepare(self, ends: list[int]) -> None:
        """Take up Brian2's state, to run until each clock reaches its step in `ends`."""
        clocks = self.description.clocks
        for row, clock, end in zip(self._clocks, clocks, ends, strict=True):
            dt = np.float64(clock.dt).view(np.int64)
            row[:] = address(clock.step.read()), address(clock.time.read()), dt, end, 0
        for delivery, queue, entry in self._deliveries:
            words = delivery.begin()
            entry.give(words)
            entry.event_count = words["due_count"]
            queue.source = source_of(routines.delay) if delivery.delayed else None
            queue.event_count = address(_ALWAYS if delivery.delayed else _NEVER)
        for row, entry in zip(self._schedule, self.entries, strict=True):
            block = entry.block
            if block.kind == "generator":
                self._load_generator(entry)
            row[:] = (
                compiled(entry.source).address if entry.source else 0,
                address(entry.words),
                clocks.index(block.clock) * layout.CLOCK_WORDS,
                entry.event_count,
                block.size,
                entry.divisible and block.size >= LEAST_SHARED,
            )
        self._words[:4] = (
            address(self._clocks),
            self._clocks.size,
            address(self._schedule),
            len(self.entries),
        )

    def begin(self, board: np.ndarray | None) -> None:
        """Start a prepared run; helper threads look for work on `board`."""
        if board is None:
            self._schedule[:, layout.SHARED] = False
        else:
            self._words[4:] = compiled(source_of(routines.share)).address, address(board)
        self.memory.begin(watched=self.description.operated())
        for stream, step in self._tiled:
            stream[layout.EPOCH] -= step[0]

    def _load_generator(self, entry: Entry) -> None:
        block = entry.block
        assert block.action and block.events
        block.action()
        events = block.events.array.read()
        parts = [array.read() for array in (*block.parts.values(), block.clock.step)]
        entry.words[:] = [*map(address, (events, events[-1:], *parts)), len(parts[0])]

    def end(self) -> None:
        """Leave Brian2's objects as `Network.run` would."""
        for stream, step in self._tiled:
            stream[layout.EPOCH] += step[0]
        for recorder in self.recorders.values():
            recorder.flush()
        for delivery, *_ in self._deliveries:
            delivery.end()
        for block in self.description.blocks:
            if block.kind == "threshold":
                block.events.array.read()[-1] = 0  # type: ignore[union-attr]
        self.memory.end()
