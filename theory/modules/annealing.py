"""Simulated annealing of connected modules, with each proposal scored incrementally.

Index 0 of `table`, `traffic` and `labels` is the current partition, and 1 the trial. Index arrays
are unsigned, which spares Numba a test for a negative index at every use.
"""

import math
from collections.abc import Iterable

import numpy as np

from habitsim.theory.modules.blocks import (
    ENTRY,
    EXIT,
    FAR_EXIT,
    GOAL,
    QUANTITIES,
    RATE,
    STATES,
    Blocks,
)
from habitsim.theory.modules.compiled import WIDTH, helper, kernel, random_state, uniform
from habitsim.theory.modules.proposals import MOVED, SCRATCH_ROWS, graft, propose
from habitsim.theory.modules.scoring import (
    COLUMNS,
    FIELDS,
    add_fields,
    add_forms,
    summarise,
    trial_length,
)

_SPARE_MODULES = 48
_NOTED, _INVOLVED, _MARKED, _BLOCK, _MODULE = range(SCRATCH_ROWS, SCRATCH_ROWS + 5)
_INDEX = np.uint32
_FOCUS = 0.8  # the share of proposals that start at a fresh link


class Annealer:
    """Anneals partitions of `blocks`; with `count`, only those into that many modules qualify."""

    def __init__(self, blocks: Blocks, count: int | None, rng: np.random.Generator) -> None:
        self._blocks, self._count = blocks, count or 0
        self._pointers = blocks.links.indptr.astype(_INDEX)
        self._neighbours = blocks.links.indices.astype(_INDEX)
        self._owners = np.repeat(np.arange(len(blocks), dtype=_INDEX), np.diff(self._pointers))
        self._scratch = np.zeros((_MODULE + 1, 2 * len(blocks) + 2), dtype=_INDEX)
        self._changes = np.zeros((2, 2 * len(blocks), QUANTITIES))
        self._state = random_state(rng)

    def graft(self, host: np.ndarray, donor: np.ndarray | int, share: float) -> np.ndarray:
        """`host` under about `share` of the modules of `donor`, or of that many random regions."""
        child = np.empty_like(host)
        laid = (np.empty_like(host), donor) if isinstance(donor, int) else (donor, 0)
        graft(
            self._pointers, self._neighbours, host, *laid, share, child, self._scratch, self._state
        )
        return child

    def best_of(self, partitions: Iterable[np.ndarray], count: int) -> list[np.ndarray]:
        """The `count` partitions that are shortest once their modules are made connected."""
        whole = np.zeros(len(self._blocks), dtype=np.int64)
        pieces = [self.graft(whole, labels, 1.0) for labels in partitions]
        pieces.sort(key=lambda labels: self.run(labels, 0, 1, 1, self.cut(labels))[0])
        return pieces[:count]

    def cut(self, labels: np.ndarray) -> np.ndarray:
        """Whether each link joins two modules."""
        return labels[self._owners] != labels[self._neighbours]

    def run(
        self, labels: np.ndarray, effort: float, hot: float, cold: float, fresh: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The shortest length seen on the way from `labels`, and its partition (with gaps).

        `effort` is a count of work, in units of about a microsecond. Most proposals start at the
        links that are `fresh`, or that lie beside an accepted change. The temperature falls
        geometrically from `hot` to `cold`, as a fraction of the current length. The length is
        infinite if no partition qualified.
        """
        size, top = len(labels), int(labels.max()) + 1
        slots = min(size, top + _SPARE_MODULES) + 1
        best = labels.copy()
        self._scratch[:] = 0
        length = _anneal(
            self._pointers,
            self._neighbours,
            self._owners,
            self._blocks.flows,
            self._blocks.reach,
            self._blocks.amounts.copy(),
            np.zeros((slots, FIELDS, size)),
            np.zeros((2, slots, COLUMNS)),
            np.zeros((2, slots, slots)),
            np.array([labels, labels], dtype=_INDEX),
            best,
            self._scratch,
            self._changes,
            np.zeros((slots + 1, slots + WIDTH)),
            np.empty(slots + 1, dtype=_INDEX),
            np.empty(len(fresh), dtype=_INDEX),
            fresh.copy(),
            self._state,
            float(effort),
            float(hot),
            float(cold),
            top,
            self._count,
        )
        return length, best


@helper
def _note(scratch: np.ndarray, listed: int, marked: int, item: int, count: int, stamp: int) -> int:
    """Put `item` on a list of `count` items unless it is there, and give the new count."""
    new = scratch[marked, item] != stamp
    scratch[listed, count], scratch[marked, item] = item, stamp
    return count + new


@helper
def _reroute(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    flows: np.ndarray,
    traffic: np.ndarray,
    labels: np.ndarray,
    scratch: np.ndarray,
    changes: np.ndarray,
    moved: int,
    stamp: int,
) -> tuple[int, int, int]:
    """Find the trial's traffic, and in `changes[0]` how each block's entries and exits shift.

    Returns the number of blocks touched, which follow the moved ones; of modules that gain or lose
    blocks; and of those and their neighbours.
    """
    involved = 0
    for index in range(moved):
        block = scratch[MOVED, index]
        scratch[_NOTED, block] = stamp
        involved = _note(scratch, _INVOLVED, _MARKED, labels[0, block], involved, stamp)
        involved = _note(scratch, _INVOLVED, _MARKED, labels[1, block], involved, stamp)
    touched, holders = moved, involved
    for index in range(moved):
        block = scratch[MOVED, index]
        was, now = labels[0, block], labels[1, block]
        exits = entries = far = 0.0
        for link in range(pointers[block], pointers[block + 1]):
            other = neighbours[link]
            other_was, other_now = labels[0, other], labels[1, other]
            stays = other_was == other_now
            if not stays and now == other_now:
                continue
            step = 1.0 * (now != other_now) - 1.0 * (was != other_was)
            out, back = flows[link, 0], flows[link, 1]
            exits += step * out
            entries += step * back
            far += step * flows[link, 2]
            traffic[1, was, other_was] -= out
            traffic[1, now, other_now] += out
            if stays:
                traffic[1, other_was, was] -= back
                traffic[1, other_was, now] += back
                changes[0, other, EXIT] += step * back
                changes[0, other, ENTRY] += step * out
                changes[0, other, FAR_EXIT] += step * flows[link, 3]
                touched = _note(scratch, MOVED, _NOTED, other, touched, stamp)
                involved = _note(scratch, _INVOLVED, _MARKED, other_was, involved, stamp)
        changes[0, block, EXIT], changes[0, block, ENTRY] = exits, entries
        changes[0, block, FAR_EXIT] = far
    return touched, holders, involved


@helper
def _retable(
    reach: np.ndarray,
    amounts: np.ndarray,
    fields: np.ndarray,
    table: np.ndarray,
    labels: np.ndarray,
    scratch: np.ndarray,
    changes: np.ndarray,
    slot: int,
    touched: int,
    first: int,
) -> int:
    """Find a module's trial sums and forms, and list what each block adds to it in `changes[1]`.

    The list goes on from `first`; returns its new length.
    """
    last = first
    for index in range(touched):
        block = scratch[MOVED, index]
        scratch[_BLOCK, last] = block
        last += (labels[0, block] == slot) | (labels[1, block] == slot)
    for entry in range(first, last):
        block = scratch[_BLOCK, entry]
        scratch[_MODULE, entry] = slot
        gained = 1.0 * (labels[1, block] == slot)
        net = gained - 1.0 * (labels[0, block] == slot)
        for quantity in range(QUANTITIES):
            change = net * amounts[block, quantity] + gained * changes[0, block, quantity]
            changes[1, entry, quantity] = change
            table[1, slot, quantity] += change
    if table[1, slot, STATES] < 0.5:
        for column in range(COLUMNS):
            table[1, slot, column] = 0.0
        return last
    for entry in range(first, last):
        block = scratch[_BLOCK, entry]
        goal, exit_, rate = fields[slot, 4, block], fields[slot, 5, block], fields[slot, 6, block]
        for second in range(np.uint64(first), np.uint64(last)):
            weight = reach[0, block, scratch[_BLOCK, second]]
            goal += weight * changes[1, second, GOAL]
            exit_ += weight * changes[1, second, EXIT]
            rate += weight * changes[1, second, RATE]
        left = (
            fields[slot, 0, block], fields[slot, 1, block],
            fields[slot, 2, block], fields[slot, 3, block],
        )  # fmt: skip
        add_forms(table, slot, changes[1], entry, (goal, exit_, rate), left)
    return last


@kernel
def _anneal(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    owners: np.ndarray,
    flows: np.ndarray,
    reach: np.ndarray,
    amounts: np.ndarray,
    fields: np.ndarray,
    table: np.ndarray,
    traffic: np.ndarray,
    labels: np.ndarray,
    best: np.ndarray,
    scratch: np.ndarray,
    changes: np.ndarray,
    work: np.ndarray,
    live: np.ndarray,
    links: np.ndarray,
    fresh: np.ndarray,
    state: np.ndarray,
    effort: float,
    hot: float,
    cold: float,
    top: int,
    wanted: int,
) -> float:
    """`links` is room for a list of the fresh links."""
    size, active = len(best), 0
    for link in range(len(neighbours)):
        links[active] = link
        active += fresh[link]
        block = owners[link]
        one, two = labels[0, block], labels[0, neighbours[link]]
        if one != two:
            amounts[block, EXIT] += flows[link, 0]
            amounts[block, ENTRY] += flows[link, 1]
            amounts[block, FAR_EXIT] += flows[link, 2]
            traffic[0, one, two] += flows[link, 0]
            traffic[1, one, two] += flows[link, 0]
    for block in range(size):
        add_fields(fields, reach, labels[0, block], block, amounts, block)
    for block in range(size):
        slot = labels[0, block]
        for quantity in range(QUANTITIES):
            table[1, slot, quantity] += amounts[block, quantity]
        right = fields[slot, 4, block], fields[slot, 5, block], fields[slot, 6, block]
        add_forms(table, slot, amounts, block, right, (0.0, 0.0, 0.0, 0.0))
    for slot in range(top):
        summarise(table, traffic, slot, top)
        for column in range(COLUMNS):
            table[0, slot, column] = table[1, slot, column]

    length, count = trial_length(table, traffic, top, work, live)
    least = length if wanted == 0 or count == wanted else math.inf
    spent = price = 0.0
    stamp = 0
    cooling = math.log(cold / hot) / effort
    while spent < effort:
        stamp += 1
        focused = active if uniform(state) < _FOCUS else 0
        moved, searched = propose(
            pointers, neighbours, owners, table, labels, scratch, state, stamp, links, focused
        )
        touched, holders, involved = _reroute(
            pointers, neighbours, flows, traffic, labels, scratch, changes, moved, stamp
        )
        entries, trial_top = 0, top
        for index in range(holders):
            slot = scratch[_INVOLVED, index]
            trial_top = max(trial_top, slot + 1)
            entries = _retable(
                reach, amounts, fields, table, labels, scratch, changes, slot, touched, entries
            )
        for index in range(involved):
            summarise(table, traffic, scratch[_INVOLVED, index], trial_top)
        trial, trial_count = trial_length(table, traffic, trial_top, work, live)

        temperature = length * hot * math.exp(cooling * spent)
        spent += 0.2 + searched / 50 + entries / 30 + entries**2 / 900
        spent += trial_count / 50 + trial_count**2 / 200 + trial_count**3 / 20_000
        rise = trial - length + price * (trial_count - count)
        accepted = rise <= -temperature * math.log(uniform(state))
        if wanted:
            # A price per module, adjusted as we go, keeps their number near the one wanted.
            price += 0.02 * temperature * (count - wanted)
            accepted = accepted and abs(trial_count - wanted) <= max(2, abs(count - wanted))
        if accepted:
            spent += entries * size / 1900
            length, count, top = trial, trial_count, live[trial_count - 1] + 1
            for entry in range(entries):
                block, slot = scratch[_BLOCK, entry], scratch[_MODULE, entry]
                add_fields(fields, reach, slot, block, changes[1], entry)
            for index in range(touched):
                block = scratch[MOVED, index]
                for link in range(pointers[block], pointers[block + 1]):
                    if not fresh[link]:
                        fresh[link], links[active] = True, link
                        active += 1

        kept, dropped = (1, 0) if accepted else (0, 1)
        for index in range(touched):
            block = scratch[MOVED, index]
            labels[dropped, block] = labels[kept, block]
            for quantity in (ENTRY, EXIT, FAR_EXIT):
                amounts[block, quantity] += kept * changes[0, block, quantity]
                changes[0, block, quantity] = 0.0
        for index in range(involved):
            slot = scratch[_INVOLVED, index]
            for column in range(COLUMNS):
                table[dropped, slot, column] = table[kept, slot, column]
            for second in range(involved):
                other = scratch[_INVOLVED, second]
                traffic[dropped, slot, other] = traffic[kept, slot, other]
        if length < least * (1.0 - 1e-10) and (wanted == 0 or count == wanted):
            least = length
            for block in range(size):
                best[block] = labels[0, block]
    return least
