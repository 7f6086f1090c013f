"""Writes the routine of each block: its statements inside the loops that its kind needs.

A routine takes the address of its arguments and a range of elements. It returns 0, or 1 if it
has done nothing because a buffer is full.
"""

from dataclasses import dataclass

import numpy as np

from habitsim.engine.description import Array, Block, Builtin, Distribution
from habitsim.engine.expressions import BOOLEAN, DOUBLE, Argument
from habitsim.engine.precision import Precision
from habitsim.engine.statements import Position, Reach, Statements

# The locals of the loops below, and the arguments that they name.
_RESERVED = {
    "arguments", "at", "count", "delivered", "dt", "due", "due_count", "event", "event_count",
    "events", "filled", "first", "first_neuron", "first_piece", "found", "indices", "last",
    "last_neuron", "live", "member", "neuron", "order", "piece", "pieces", "place", "record", "row",
    "source", "start", "stop", "target", "targets", "spike_counts", "first_target", "wake",
    "shortest",
}  # fmt: skip


@dataclass(frozen=True)
class Routine:
    source: str
    arguments: list[Argument]
    divisible: bool = False  # threads may share its elements


def _inside(head: str, *bodies: list[str]) -> list[str]:
    return [head, *(f"    {line}" for body in bodies for line in body)]


def _each_piece(body: list[str]) -> list[str]:
    return _inside(
        "for event in range(due_count[0]):",
        _inside(
            "for piece in range(first_piece[due[event]], first_piece[due[event] + 1]):",
            ["first, last = pieces[4 * piece], pieces[4 * piece + 1]"],
            ["source, first_target = pieces[4 * piece + 2], pieces[4 * piece + 3]"],
            body,
        ),
    )


def _independent(block: Block, indices: set[Array]) -> bool:
    """Whether elements can go at once, given index arrays whose values are all different."""
    for written in block.assigned():
        if written.shared:
            continue
        index = written.index
        if index and (index.index or index.array not in indices):
            return False
        others = (link for element in block.elements() for link in element.chain())
        if any(other.array is written.array and other != written for other in others):
            return False
    return True


class _Writer:
    def __init__(self, block: Block, precision: Precision, steady: set[Array]) -> None:
        self.block = block
        whole = block.kind in ("release", "update", "threshold", "sum")
        self.in_lanes = whole and _independent(block, set())
        names = {
            name
            for name, m in block.names.items()
            if self.in_lanes
            and m in block.elements()
            and m.array in steady
            and not (m.index or m.shared)  # type: ignore[union-attr]
        }
        self.code = Statements(block, precision, names, _RESERVED)

    def routine(self) -> Routine:
        code = self.code
        shared = code.shared()
        loops = getattr(self, f"_{self.block.kind}")()
        opening = ["arguments = pointer(record, int64)", *code.opening]
        head = f"def {self.block.kind}_routine(record, start, stop):"
        source = "\n".join(_inside(head, opening, shared, loops, ["return 0"])) + "\n"
        once = code.draws or any(element.shared for element in self.block.assigned())
        divisible = self.block.kind == "update" and self.in_lanes and not once
        return Routine(source, code.arguments, divisible)

    def _given(self, name: str, dtype: str | None = None) -> str:
        """An argument that the block's kind provides: an array of `dtype`, or a whole number."""
        return self.code.argument(name, name, f"pointer({{}}, {dtype})" if dtype else "{}")

    def _now(self) -> str:
        return f"{self.code.pointer(self.block.clock.time)}[0]"

    def _vectors(self, body: list[str]) -> list[str]:
        """The loop over all elements, a tile at a time if they need random numbers."""
        if not self.code.tiles:
            return _inside("for at in range(start, stop, LANES):", body)
        step = f"{self.code.pointer(self.block.clock.step)}[0]"
        return _inside(
            "for first in range(start, stop, TILE):",
            ["last = min(first + TILE, stop)"],
            [f"draw_tile({s}, {tile}, first, last, {step})" for s, tile in self.code.tiles],
            _inside("for at in range(first, last, LANES):", body),
        )

    def _events(self, body: list[str]) -> list[str]:
        """The loop over this step's events."""
        events, count = self._given("events", "int32"), self._given("event_count", "int32")
        return _inside(f"for event in range({count}[0]):", [f"at = {events}[event]"], body)

    def _monitored(self, body: list[str]) -> list[str]:
        first, last = self._given("first_neuron"), self._given("last_neuron")
        return self._events(_inside(f"if {first} <= at < {last}:", body))

    def _release(self) -> list[str]:
        body, (end,) = self.code.each(Position("load", masked=False), {"_end": DOUBLE})
        wake, now = self._given("wake", "float64"), self._now()
        vector = ["at = first + LANES * lowest_bit(found)", "found &= found - 1"]
        body += [f"{wake}[at // LANES] = least_above({end}, {now})"]
        return _inside(
            "for first in range(start, stop, LANES * LANES):",
            [f"found = bits(load({wake}, first // LANES) <= {now})"],
            _inside("while found:", vector, _inside("if at >= stop:", ["break"]), body),
        )

    def _update(self) -> list[str]:
        block = self.block
        if all(statement.shared for statement in block.statements):
            return []
        if not self.in_lanes:
            return _inside("for at in range(stop):", self.code.each(Position(), {})[0])
        arrays = [element.array for element in block.assigned() if not element.shared]
        masked = any(len(array.read()) != block.size for array in arrays)  # a subgroup
        body, _ = self.code.each(Position("load", masked=masked), {})
        return self._vectors(["live = first_lanes(stop - at)"] * masked + (body or ["pass"]))

    def _threshold(self) -> list[str]:
        body, (condition,) = self.code.each(Position("load"), {"_cond": BOOLEAN})
        events, count = self._given("events", "int32"), self._given("event_count", "int32")
        fire = [f"{events}[count] = neuron"]
        if self.block.parts:
            fire.append(f"{self.code.pointer(self.block.parts['not_refractory'])}[neuron] = 0")
            fire.append(
                f"{self.code.pointer(self.block.parts['lastspike'])}[neuron] = {self._now()}"
            )
            wake = f"{self._given('wake', 'float64')}[neuron // LANES]"
            soonest = f"{self._now()} + {self._given('shortest', 'float64')}[0]"
            fire.append(f"{wake} = min({wake}, {soonest})")
        neuron = ["neuron = at + lowest_bit(found)", "found &= found - 1"]
        body += [f"found = bits({condition})"]
        body += _inside("while found:", neuron, _inside("if neuron < stop:", fire, ["count += 1"]))
        return ["count = 0", *self._vectors(body), f"{count}[0] = count"]

    def _reset(self) -> list[str]:
        return self._events(self.code.each(Position(), {})[0] or ["pass"])

    def _sum(self) -> list[str]:
        total, index = (self.block.parts[name] for name in ("total", "index"))
        results = {"_synaptic_var": self.code.precision.dtype(total)}
        body, (term,) = self.code.each(Position("load"), results)
        sums, indices = self.code.pointer(total), self.code.pointer(index)
        first, last = self._given("first_neuron"), self._given("last_neuron")
        add = f"add_at({sums}, load({indices}, at), {term}, first_lanes(stop - at))"
        clear = _inside(f"for neuron in range({first}, {last}):", [f"{sums}[neuron] = 0"])
        return clear + self._vectors([*body, add])

    def _pathway(self) -> list[str]:
        block, pathway = self.block, self.block.pathway
        assert pathway
        for name in ("due", "due_count", "first_piece", "pieces", "targets", "order"):
            self._given(name, "int32")
        own = ["at = order[place] if address_of(order) else place"]

        def body(reach: Reach, *head: str) -> list[str]:
            known: dict[Array, tuple[str, Reach]] = {pathway.sources: ("source", "one")}
            known[pathway.targets] = "target", reach
            return [*head, *self.code.each(Position(reach, known), {})[0]]

        single = body("one", *own, "target = targets[place]")
        loop = _inside("for place in range(first, last):", single)
        draws = (
            isinstance(m, Distribution) or m == Builtin("poisson") for m in block.names.values()
        )
        if not any(draws) and _independent(block, {pathway.targets}):
            if any(element.index is None for element in block.assigned()):
                # Plasticity is enough work to repay collecting scattered elements into lanes.
                test = "if first_target != ONE_BY_ONE:"
                lanes = body("gather", "at, target = ordered(order, place), load(targets, place)")
            else:
                test = "if first_target >= 0:"
                lanes = body("load", *own, "target = first_target + place - first")
            live = ["live = first_lanes(last - place)"]
            vectors = _inside("for place in range(first, last, LANES):", live, lanes)
            loop = _inside(test, vectors) + _inside("else:", loop)
        arrays = {e.array for e in block.elements() if e.index is None and not e.shared}
        rows = [
            f"prefetch({self.code.pointer(a)}, at)" for a in sorted(arrays, key=lambda a: a.name)
        ]
        ahead = "for place in range(first, min(last, first + 8 * LANES), LANES):"
        fetch = _inside(
            ahead,
            _inside("if first_target < 0:", ["prefetch(targets, place)"]),
            own * bool(rows),
            rows,
        )
        # Asking for all the rows first lets memory deliver them side by side.
        return _each_piece(fetch) + _each_piece(loop)

    def _column(self, array: Array) -> str:
        dtype = "uint8" if array.dtype == BOOLEAN else array.dtype.name
        return self._given(f"_{array.name}_column", dtype)

    def _record(self, place: str) -> list[str]:
        """The lines that put each recorded value at `place` in its column."""
        assert self.block.monitor
        columns = {a: name for a, name in self.block.monitor.columns.items() if name != "_now"}
        body, codes = self.code.each(Position(), {name: a.dtype for a, name in columns.items()})
        pairs = zip(columns, codes, strict=True)
        return body + [f"{self._column(array)}[{place}] = {code}" for array, code in pairs]

    def _rows(self, needed: str, body: list[str]) -> list[str]:
        """`body`, which moves `row` on, if the monitor's buffer has room for `needed` more."""
        filled = self._given("filled", "int64")
        full = _inside(f"if row + {needed} > {filled}[1]:", ["return 1"])
        return [f"row = {filled}[0]", *full, *body, f"{filled}[0] = row"]

    def _timed_row(self, body: list[str]) -> list[str]:
        times = self._given("_t_column", "float64")
        return self._rows("1", [*body, f"{times}[row] = {self._now()}", "row += 1"])

    def _spikes(self) -> list[str]:
        count = f"{self._given('spike_counts', 'int32')}[at - first_neuron] += 1"
        return self._rows(
            "event_count[0]", self._monitored([*self._record("row"), count, "row += 1"])
        )

    def _states(self) -> list[str]:
        member = [f"at = {self._given('indices', 'int32')}[member]"]
        loop = "for member in range(stop):"
        return self._timed_row(_inside(loop, member, self._record("row * stop + member")))

    def _rates(self) -> list[str]:
        assert self.block.monitor
        rate = next(array for array in self.block.monitor.columns if array.name == "rate")
        dt = self.code.constant(self.block.clock.dt, np.dtype(np.float64))
        store = f"{self._column(rate)}[row] = count / {dt} / (last_neuron - first_neuron)"
        return self._timed_row(["count = 0", *self._monitored(["count += 1"]), store])


def emit(block: Block, precision: Precision, steady: set[Array]) -> Routine:
    """The routine of a block; `steady` arrays are expected to keep their values through a run."""
    return _Writer(block, precision, steady).routine()
