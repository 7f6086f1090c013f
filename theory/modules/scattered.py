"""The second reading of the paper, in which a module's states need not be adjacent.

A search that leaves a module re-enters it at once through the module's entries, and a module's
via weight is the probability, not the expected number, of passing through it. Each choice costs
its full local entropy, as in the first reading.
"""

import math

import numpy as np
from scipy import sparse

from habitsim.errors import InputError
from habitsim.theory.modules.chain import Chain
from habitsim.theory.modules.compiled import (
    WIDTH,
    helper,
    invert_corner,
    kernel,
    random_state,
    uniform,
)

MOST_STATES = 300
_RUNS, _SWEEPS = 4, 300
_HOT, _COLD = 0.5, 0.01

# A module's terms: the local length of tasks within it, from it, through it and into it; its
# priors and size; and the results.
_WITHIN, _FROM, _THROUGH, _INTO, _START, _GOAL, _SIZE, _VIA, _LOCAL = range(9)
# Planes of the work array.
_FLOW, _STEPS, _LENGTHS, _VECTORS = range(4)


def scattered_lengths(chain: Chain, labels: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The global description length, and each module's local one and via weight."""
    count = int(labels.max()) + 1
    total, _, terms = _run(chain, labels, 0, True, np.ones(1, dtype=np.uint64))
    local = terms[:count, _LOCAL]
    return max(total - local.sum(), 0.0), local, terms[:count, _VIA]


def scattered_modules(
    chain: Chain, count: int | None, effort: float, rng: np.random.Generator
) -> np.ndarray:
    """The best partition that annealing finds, from random ones."""
    found = []
    for _ in range(math.ceil(effort * _RUNS)):
        modules = count or max(2, math.isqrt(chain.size))
        labels = rng.permutation(chain.size) % modules
        draws = int(min(effort, 1) * _SWEEPS * chain.size)
        found.append(_run(chain, labels, draws, count is not None, random_state(rng)))
    return min(found, key=lambda run: run[0])[1]


def _run(
    chain: Chain, labels: np.ndarray, draws: int, fixed: bool, state: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    size = chain.size
    if size > MOST_STATES:
        raise InputError(
            f"The scattered reading is limited to {MOST_STATES} states; got {size:,}. "
            "Use the connected reading, or a part of the graph."
        )
    source, target, _, flow = chain.moves
    best, terms = labels.astype(np.int64), np.zeros((2, size, _LOCAL + 1))
    total = _anneal(
        sparse.coo_array((flow, (source, target)), shape=(size, size)).toarray(),
        np.array([source, target]),
        np.array([chain.start, chain.goal, chain.stationary * chain.entropy]),
        best.copy(),
        best,
        terms,
        np.zeros((4, size + 4, size + WIDTH)),
        np.zeros((2, size), dtype=np.int64),
        state,
        draws,
        fixed,
    )
    return total, best, terms[1]


@helper
def _solve(work: np.ndarray, size: int) -> None:
    """Fill in a chain's task lengths, and its passage times up to a potential.

    It is given by its flows and, in the first vector, each state's outflow times its entropy.
    """
    rate = 0.0
    for a in range(size):
        out = 0.0
        for b in range(size):
            work[_LENGTHS, a, b] = -work[_FLOW, a, b]
            out += work[_FLOW, a, b]
        work[_LENGTHS, a, a] += out
        rate += work[_VECTORS, 0, a]
    inverse = work[_LENGTHS]
    invert_corner(inverse, size - 1)
    for a in range(size):
        inverse[a, size - 1] = inverse[size - 1, a] = 0.0
    for a in range(size):
        cost = 0.0
        for b in range(size):
            work[_STEPS, a, b] = inverse[b, b] - inverse[a, b]
            cost += inverse[a, b] * work[_VECTORS, 0, b]
        work[_VECTORS, 1, a] = cost
    for a in range(size):
        for b in range(size):
            work[_LENGTHS, a, b] = (
                rate * work[_STEPS, a, b] + work[_VECTORS, 1, a] - work[_VECTORS, 1, b]
            )


@helper
def _score_module(
    flows: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    module: int,
    terms: np.ndarray,
    work: np.ndarray,
    members: np.ndarray,
) -> None:
    for column in range(_LOCAL + 1):
        terms[module, column] = 0.0
    size, traffic = 0, 0.0
    entries, exits = work[_VECTORS, 2], work[_VECTORS, 3]
    for state in range(len(labels)):
        if labels[state] == module:
            members[size] = state
            entering = leaving = 0.0
            for other in range(len(labels)):
                if labels[other] != module:
                    entering += flows[other, state]
                    leaving += flows[state, other]
            work[_VECTORS, 0, size] = weights[2, state]
            entries[size], exits[size] = entering, leaving
            traffic += leaving
            terms[module, _START] += weights[0, state]
            terms[module, _GOAL] += weights[1, state]
            size += 1
    terms[module, _SIZE] = size
    if size < 2:
        return
    scale = 1.0 / traffic if traffic > 0.0 else 0.0
    for a in range(size):
        for b in range(size):
            work[_FLOW, a, b] = flows[members[a], members[b]] + exits[a] * entries[b] * scale
    _solve(work, size)
    for a in range(size):
        to_goal = to_exit = 0.0
        for b in range(size):
            to_goal += work[_LENGTHS, a, b] * weights[1, members[b]]
            to_exit += work[_LENGTHS, a, b] * exits[b] * scale
        terms[module, _WITHIN] += weights[0, members[a]] * to_goal
        terms[module, _FROM] += weights[0, members[a]] * to_exit
        terms[module, _THROUGH] += entries[a] * scale * to_exit
        terms[module, _INTO] += entries[a] * scale * to_goal


@helper
def _total(
    flows: np.ndarray,
    moves: np.ndarray,
    labels: np.ndarray,
    terms: np.ndarray,
    work: np.ndarray,
    order: np.ndarray,
) -> float:
    """L(P|M). `order` is left holding each place's module, and each module's place."""
    count = 0
    for module in range(len(labels)):
        if terms[module, _SIZE] > 0:
            order[0, count], order[1, module] = module, count
            count += 1
    if count == 1:
        return terms[order[0, 0], _WITHIN]
    for i in range(count):
        for j in range(count):
            work[_FLOW, i, j] = 0.0
    for move in range(moves.shape[1]):
        one, two = labels[moves[0, move]], labels[moves[1, move]]
        if one != two or terms[one, _SIZE] == 1:
            work[_FLOW, order[1, one], order[1, two]] += flows[moves[0, move], moves[1, move]]
    for i in range(count):
        out = weighted = 0.0
        for j in range(count):
            if work[_FLOW, i, j] > 0.0:
                out += work[_FLOW, i, j]
                weighted += work[_FLOW, i, j] * math.log(work[_FLOW, i, j])
        work[_VECTORS, 0, i] = out * math.log(out) - weighted
    _solve(work, count)
    total = 0.0
    for i in range(count):
        module, via = order[0, i], 0.0
        for g in range(count):
            goal = terms[order[0, g], _GOAL]
            total += terms[module, _START] * goal * work[_LENGTHS, i, g]
            if g != i:
                detour = 0.0
                for s in range(count):
                    if s != i:
                        detour += terms[order[0, s], _START] * (
                            work[_STEPS, s, g] + work[_STEPS, g, i] - work[_STEPS, s, i]
                        )
                via += goal * detour / (work[_STEPS, i, g] + work[_STEPS, g, i])
        terms[module, _VIA] = via
        terms[module, _LOCAL] = (
            terms[module, _WITHIN]
            + (1.0 - terms[module, _GOAL]) * terms[module, _FROM]
            + via * terms[module, _THROUGH]
            + (1.0 - terms[module, _START]) * terms[module, _INTO]
        )
        total += terms[module, _LOCAL]
    return total


@kernel
def _anneal(
    flows: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    best: np.ndarray,
    terms: np.ndarray,
    work: np.ndarray,
    order: np.ndarray,
    state: np.ndarray,
    draws: int,
    fixed: bool,
) -> float:
    """Move or swap states between modules. `terms[0]` is current and `terms[1]` the trial.

    The rows of `weights` are the start prior, the goal prior and π H.
    """
    size = len(labels)
    trial = terms[1]
    least = length = math.inf
    # Draw 0 changes nothing and scores every module.
    for draw in range(draws + 1):
        one, two = int(uniform(state) * size), int(uniform(state) * size)
        donor, receiver = labels[one], labels[two]
        swap = uniform(state) < 0.3
        if draw:
            if donor == receiver and not fixed and not swap:
                for module in range(size):
                    if trial[module, _SIZE] == 0:
                        receiver = module
            if donor == receiver or (fixed and not swap and trial[donor, _SIZE] == 1):
                continue
            labels[one] = receiver
            if swap:
                labels[two] = donor
        for module in range(size):
            if draw == 0 or module in (donor, receiver):
                _score_module(flows, weights, labels, module, trial, work, order[0])
        proposed = _total(flows, moves, labels, trial, work, order)
        temperature = length / size * _HOT * (_COLD / _HOT) ** (draw / (draws + 1))
        accepted = draw == 0 or proposed - length <= -temperature * math.log(uniform(state))
        if accepted:
            length = proposed
        else:
            labels[one] = donor
            if swap:
                labels[two] = receiver
        kept, dropped = (1, 0) if accepted else (0, 1)
        for module in range(size):
            if draw == 0 or module in (donor, receiver):
                for column in range(_LOCAL + 1):
                    terms[dropped, module, column] = terms[kept, module, column]
        if length < least:
            least = length
            for member in range(size):
                best[member] = labels[member]
    return least
