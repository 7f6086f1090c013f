"""The routines that are the same for every network: the time loop, noise, delays, generators.

They never run as Python: `compiling` takes their source, as it does that of generated routines.
Every argument is a 64-bit word, which may hold an address. This module's names are also the
vocabulary of generated routines.
"""

from typing import Any

from numba import (
    boolean,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

from habitsim.engine import functions, layout, primitives, sampling
from habitsim.engine.layout import (
    ARGUMENTS,
    BINOMIAL,
    CLOCK,
    CLOCK_WORDS,
    DISTRIBUTION,
    DONE,
    DT,
    DUE,
    END,
    ENTRY_WORDS,
    EVENT_COUNT,
    FINISHED,
    KEY,
    LANES,
    MEAN,
    NORMAL,
    PAUSED,
    POSTED,
    ROUTINE,
    SCALE,
    SHARED,
    SIZE,
    STEP,
    TAIL,
    TICKETS,
    TILE,
    TIME,
)
from habitsim.engine.primitives import (
    atomic_add,
    atomic_get,
    atomic_replace,
    bits,
    call,
    cast,
    load,
    number,
    pointer,
    store,
    swap_float_mode,
)
from habitsim.engine.sampling import seeds, squared_radius, turned, uniform, xoshiro

_KINDS = boolean, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64
VOCABULARY: dict[str, Any] = {
    name: value
    for module in (layout, primitives, functions, sampling)
    for name, value in vars(module).items()
    if not name.startswith("_")
} | {("boolean" if kind == boolean else str(kind)): kind for kind in _KINDS}


def advance(record: int, place: int, steps: int) -> int:
    """The time loop: go on from `place` in the schedule (-1: a new step) for `steps` more steps."""
    arguments = pointer(record, int64)
    clocks, clock_words = pointer(arguments[0], int64), arguments[1]
    schedule, entries = pointer(arguments[2], int64), arguments[3]
    mode = swap_float_mode(0)
    outcome = PAUSED
    while outcome == PAUSED:
        if place < 0:
            now, first = 1e300, 0
            for clock in range(0, clock_words, CLOCK_WORDS):
                if pointer(clocks[clock + TIME], float64)[0] < now:
                    now, first = pointer(clocks[clock + TIME], float64)[0], clock
            if pointer(clocks[first + STEP], int64)[0] >= clocks[first + END]:
                outcome = FINISHED
                break
            if steps == 0:
                break
            steps -= 1
            for clock in range(0, clock_words, CLOCK_WORDS):
                dt = min(number(clocks[clock + DT]), number(clocks[first + DT]))
                clocks[clock + DUE] = pointer(clocks[clock + TIME], float64)[0] - now < 1e-4 * dt
            place = 0
        while place < entries:
            entry = place * ENTRY_WORDS
            due = clocks[schedule[entry + CLOCK] + DUE]
            if due * pointer(schedule[entry + EVENT_COUNT], int32)[0]:
                routine = schedule[entry + ROUTINE]
                if schedule[entry + SHARED]:
                    call(arguments[4], arguments[5], arguments[2] + 8 * entry, 0)
                elif not routine or call(
                    routine, schedule[entry + ARGUMENTS], 0, schedule[entry + SIZE]
                ):
                    outcome = place
                    break
            place += 1
        if outcome == PAUSED:
            for clock in range(0, clock_words, CLOCK_WORDS):
                step = pointer(clocks[clock + STEP], int64)
                step[0] += clocks[clock + DUE]
                pointer(clocks[clock + TIME], float64)[0] = step[0] * number(clocks[clock + DT])
            place = -1
    swap_float_mode(mode)
    return outcome


def share(record: int, entry: int, patience: int) -> int:
    """Work on an entry's tiles beside other threads.

    The time loop posts an `entry` and returns when all of it is done. A helper (`entry` 0) takes
    tickets until it has looked for one `patience` times in vain.
    """
    board = pointer(record, int64)
    mode = swap_float_mode(0)
    portion, tickets = 8 * TILE, 0
    if entry:
        tickets = (pointer(entry, int64)[SIZE] + portion - 1) // portion
        board[POSTED], board[DONE] = entry, 0
        atomic_add(board, TICKETS, tickets)
    idle = 0
    while atomic_get(board, DONE) < tickets if entry else idle < patience:
        idle += 1
        left = atomic_get(board, TICKETS)
        if left > 0 and atomic_replace(board, TICKETS, left, left - 1):
            posted = pointer(board[POSTED], int64)
            stop = min(left * portion, posted[SIZE])
            call(posted[ROUTINE], posted[ARGUMENTS], (left - 1) * portion, stop)
            atomic_add(board, DONE, 1)
            idle = 0
    swap_float_mode(mode)
    return 0


def draw(record: int, tile: int, first: int, stop: int, epoch: int) -> int:
    """Fill a tile with a stream's numbers for elements `first` to `stop`.

    Philox, which needs no state, seeds xoshiro, which is quicker. Each stage has a loop of its own,
    short enough for AVX2's sixteen registers.
    """
    stream, out, count = pointer(record, int64), pointer(tile, float32), stop - first
    a, b, c, d = seeds(stream[KEY], first, epoch)
    family, tail = stream[DISTRIBUTION], pointer(stream[TAIL], float32)
    words = pointer(tile, int32)
    for place in range(0, count, 2 * LANES if family == NORMAL else LANES):
        word, a, b, c, d = xoshiro(a, b, c, d)
        store(words, place, word)
    if family == NORMAL:
        for place in range(0, count, 2 * LANES):
            store(out, place + LANES, squared_radius(load(words, place)))
        for place in range(0, count, 2 * LANES):
            one, other = turned(load(out, place + LANES), load(words, place))
            store(out, place, one)
            store(out, place + LANES, other)
    else:
        for place in range(0, count, LANES):
            store(out, place, uniform(load(words, place)))
    if family == BINOMIAL:  # `tail` holds P(more than k), and ends in zeros
        for place in range(0, count, LANES):
            chance = load(out, place)
            total = cast(chance < tail[0], float32) + cast(chance < tail[1], float32)
            k = 2
            while bits(chance < tail[k]):
                total = total + cast(chance < tail[k], float32)
                k += 1
            store(out, place, total)
    mean, scale = number(stream[MEAN]), number(stream[SCALE])
    if mean != 0 or scale != 1:
        for place in range(0, count, LANES):
            store(out, place, load(out, place) * scale + mean)
    return 0


def delay(record: int, start: int, stop: int) -> int:
    """Queue the bundles of this step's spikes, and hand out those that are due."""
    arguments = pointer(record, int64)
    spikes, spike_count = pointer(arguments[0], int32), pointer(arguments[1], int32)[0]
    first_bundle, delays = pointer(arguments[2], int32), pointer(arguments[3], int32)
    queue, filled = pointer(arguments[4], int32), pointer(arguments[5], int32)
    due, due_count = pointer(arguments[6], int32), pointer(arguments[7], int32)
    slots, capacity, now, fullest = arguments[8], arguments[9], arguments[10], arguments[11]
    if fullest + spike_count > capacity:
        return 1
    for spike in range(spike_count):
        for bundle in range(first_bundle[spikes[spike]], first_bundle[spikes[spike] + 1]):
            slot = now + delays[bundle]
            slot -= slots * (slot >= slots)
            queue[slot * capacity + filled[slot]] = bundle
            filled[slot] += 1
            fullest = max(fullest, filled[slot])
    for place in range(0, filled[now], LANES):
        store(due, place, load(queue, now * capacity + place))
    due_count[0], filled[now] = filled[now], 0
    arguments[10], arguments[11] = (now + 1) * (now + 1 < slots), fullest
    return 0


def generate(record: int, start: int, stop: int) -> int:
    """Emit a spike generator's spikes of this step."""
    arguments = pointer(record, int64)
    spikes, spike_count = pointer(arguments[0], int32), pointer(arguments[1], int32)
    neurons, steps = pointer(arguments[2], int32), pointer(arguments[3], int32)
    cursor, period = pointer(arguments[4], int32), pointer(arguments[5], int32)[0]
    step = pointer(arguments[6], int64)[0]
    if period > 0:
        step %= period
        if cursor[0] > 0 and steps[cursor[0] - 1] >= step:
            cursor[0] = 0
    count = 0
    while cursor[0] < arguments[7] and steps[cursor[0]] <= step and count < stop:
        spikes[count] = neurons[cursor[0]]
        count += 1
        cursor[0] += 1
    spike_count[0] = count
    return 0
