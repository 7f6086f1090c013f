"""The description length of a trial partition, from a table with a row for each module.

A module's local length is a function of a few sums over its blocks, of eight bilinear forms in the
fundamental matrix, and of how often the global search passes through. Each module keeps that
matrix's products with its own vectors (its fields), so a change costs only the blocks that it
touches and one inverse the size of the global chain. Index 1 of `table` and `traffic` is the trial.
"""

import math

import numpy as np

from habitsim.theory.modules.blocks import (
    ENTRY,
    EXIT,
    FAR_EXIT,
    FAR_GOAL,
    GOAL,
    LOOP,
    QUANTITIES,
    RATE,
    START,
    STATES,
)
from habitsim.theory.modules.compiled import helper, invert_corner

# After a module's sums come the forms, named by their left and right vectors. Then its outflow,
# that times its entropy, and its local length as `_FIXED + _SLOPE * visits per outflow`.
(
    _START_GOAL, _START_EXIT, _START_RATE, _ENTRY_GOAL, _ENTRY_EXIT, _ENTRY_RATE, _GOAL_RATE,
    _EXIT_RATE, _OUT, _CHOICE, _FIXED, _SLOPE, COLUMNS,
) = range(QUANTITIES, QUANTITIES + 13)  # fmt: skip
FIELDS = 7  # of the four left vectors, then the three right ones


@helper
def add_fields(
    fields: np.ndarray, reach: np.ndarray, slot: int, block: int, amounts: np.ndarray, row: int
) -> None:
    """Add `amounts[row]`, placed at `block`, to a module's fields."""
    for i in range(FIELDS):
        side = 0 if i < 4 else 1
        amount = amounts[row, i - 2 * side]
        if amount != 0.0:
            for other in range(fields.shape[2]):
                fields[slot, i, other] += amount * reach[side, block, other]


@helper
def add_forms(
    table: np.ndarray, slot: int, amounts: np.ndarray, row: int, right: tuple, left: tuple
) -> None:
    """Add the products of `amounts[row]` with the right and the left fields at its block."""
    goal, exit_, rate = amounts[row, GOAL], amounts[row, EXIT], amounts[row, RATE]
    start, entry = amounts[row, START], amounts[row, ENTRY]
    table[1, slot, _START_GOAL] += start * right[0] + left[START] * goal
    table[1, slot, _START_EXIT] += start * right[1] + left[START] * exit_
    table[1, slot, _START_RATE] += start * right[2] + left[START] * rate
    table[1, slot, _ENTRY_GOAL] += entry * right[0] + left[ENTRY] * goal
    table[1, slot, _ENTRY_EXIT] += entry * right[1] + left[ENTRY] * exit_
    table[1, slot, _ENTRY_RATE] += entry * right[2] + left[ENTRY] * rate
    table[1, slot, _GOAL_RATE] += goal * right[2] + left[GOAL] * rate
    table[1, slot, _EXIT_RATE] += exit_ * right[2] + left[EXIT] * rate


@helper
def summarise(table: np.ndarray, traffic: np.ndarray, slot: int, top: int) -> None:
    """Fill in the last columns of a module whose sums, forms or traffic have changed."""
    leaving = weighted = 0.0
    for other in range(top):
        flow = traffic[1, slot, other]
        if (flow > 1e-300) & (other != slot) & (table[1, other, STATES] > 0.5):
            leaving += flow
            weighted += flow * math.log(flow)
    table[1, slot, _OUT] = out = leaving
    single, loop = table[1, slot, STATES] < 1.5, table[1, slot, LOOP]
    if single and loop > 0.0:
        leaving += loop
        weighted += loop * math.log(loop)
    table[1, slot, _CHOICE] = leaving * math.log(leaving) - weighted if leaving > 0.0 else 0.0
    fixed = slope = 0.0
    if not single:
        p, q, rate = table[1, slot, START], table[1, slot, GOAL], table[1, slot, RATE]
        far_goal = table[1, slot, FAR_GOAL]
        p_cost, q_cost = table[1, slot, _START_RATE], table[1, slot, _GOAL_RATE]
        fixed = rate * (p * far_goal - table[1, slot, _START_GOAL]) + q * p_cost - p * q_cost
        if out > 0.0:
            scale = 1.0 / out
            far_exit, p_out = table[1, slot, FAR_EXIT] * scale, table[1, slot, _START_EXIT] * scale
            in_cost, in_q = table[1, slot, _ENTRY_RATE] * scale, table[1, slot, _ENTRY_GOAL] * scale
            out_cost = table[1, slot, _EXIT_RATE] * scale
            in_out = table[1, slot, _ENTRY_EXIT] * scale * scale
            through = rate * (far_exit - in_out) + in_cost - out_cost
            fixed += (1.0 - q) * (rate * (p * far_exit - p_out) + p_cost - p * (out_cost + through))
            fixed += (1.0 - p) * (rate * (far_goal - in_q) + q * in_cost - q_cost)
            slope = out * through
    table[1, slot, _FIXED], table[1, slot, _SLOPE] = fixed, slope


@helper
def trial_length(
    table: np.ndarray, traffic: np.ndarray, top: int, work: np.ndarray, live: np.ndarray
) -> tuple[float, int]:
    """L(P|M) of the trial partition, whose modules lie in slots below `top`, and their number."""
    count = 0
    for slot in range(top):
        live[count] = slot
        count += table[1, slot, STATES] > 0.5
    last = count - 1
    for i in range(last):
        for j in range(last):
            work[i, j] = -traffic[1, live[i], live[j]]
        work[i, i] = table[1, live[i], _OUT]
    invert_corner(work, last)  # the Laplacian, grounded at the last module
    search = 0.0
    steps = len(work) - 1  # the row for (P - Q) times the inverse
    for j in range(last):
        starts = goals = 0.0
        for i in range(last):
            starts += table[1, live[i], START] * work[i, j]
            goals += table[1, live[i], GOAL] * work[i, j]
        search += table[1, live[j], GOAL] * (work[j, j] - starts)
        work[steps, j] = starts - goals
    total = 0.0
    for i in range(count):
        slot, per_flow = live[i], search + (work[steps, i] if i < last else 0.0)
        total += per_flow * table[1, slot, _CHOICE]
        total += abs(table[1, slot, _FIXED] + per_flow * table[1, slot, _SLOPE])
    return total, count
