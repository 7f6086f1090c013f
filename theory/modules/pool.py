"""Improves a small pool of partitions by grafting modules from one onto another, and annealing.

The members must differ, less so as the runs are used up, so that the pool does not settle in the
first trap. The work is fixed in advance, so the time taken hardly depends on the seed.
"""

import math
from typing import NamedTuple

import numpy as np

from habitsim.errors import InputError
from habitsim.theory.modules.blocks import Blocks
from habitsim.theory.modules.partitions import renumbered
from habitsim.theory.modules.spectral import spectral_partitions

TIE = 1e-9

_POOL, _SPECTRAL_STARTS = 8, 3
_RANDOM_STARTS = 0.06  # a share of the runs
_CROSSED = 0.7  # the share of grafts that come from the pool, not from random regions
_APART = 0.5  # the share of their boundaries in which members must differ at first
_WORK = 16  # of a run, for each block
_PATIENCE = 0.15  # the share of the runs for which a gain earns longer ones
_HOT, _COLD = 0.4, 0.025


class _Member(NamedTuple):
    length: float
    labels: np.ndarray
    cut: np.ndarray


def _admitted(pool: list[_Member], newcomer: _Member, apart: float) -> list[_Member]:
    """The pool, best first. A newcomer must beat those within `apart` of it, and replaces them."""
    kept = [newcomer]
    for member in pool:
        either = np.count_nonzero(member.cut | newcomer.cut)
        if np.count_nonzero(member.cut ^ newcomer.cut) > apart * either:
            kept.append(member)
        elif member.length <= newcomer.length:
            return pool
    return sorted(kept, key=lambda member: member.length)[:_POOL]


def _work(blocks: Blocks, modules: int) -> float:
    """A run's work. Proposals cost more among many links or modules; this makes up for some."""
    links = blocks.links.nnz / len(blocks)
    dearer = min(max(1, links / 10), 4) * min(max(1, modules / 25) ** 2, 16)
    return _WORK * max(len(blocks), 20) * dearer


def pool_search(
    blocks: Blocks,
    known: np.ndarray | None,
    runs: float,
    count: int | None,
    rng: np.random.Generator,
    scale: int | None = None,
) -> np.ndarray:
    """The states' modules after `runs` short annealing runs, from `known` or from nothing.

    Temperatures suit a graph of `scale` equal blocks; by default, as many as there are.
    """
    from habitsim.theory.modules.annealing import Annealer

    size, annealer = len(blocks), Annealer(blocks, count, rng)
    runs = math.ceil(runs if count is None else 2 * runs)  # a fixed number leaves more traps
    most_regions = min(size, int(1.8 * math.sqrt(min(size, 400))) + 2)
    if known is None:
        counts = [count] if count else range(2, most_regions + 1)
        starts = annealer.best_of(spectral_partitions(blocks, counts), _SPECTRAL_STARTS)
        last_start = len(starts) + _RANDOM_STARTS * runs
    else:
        starts, last_start = [blocks.labels_of(known)], 0
    pool: list[_Member] = []
    improved = 0
    for run in range(runs):
        regions = count or int(rng.integers(2, most_regions + 1))
        host = np.zeros(size, dtype=np.int64)
        if run < len(starts):
            labels = starts[run]
        elif run < last_start or not pool:
            labels = annealer.graft(host, regions, 1.0)
        else:
            host, donor = (pool[int(len(pool) * rng.random() ** bias)].labels for bias in (2, 1))
            crossed = donor is not host and rng.random() < _CROSSED
            labels = annealer.graft(host, donor if crossed else regions, min(0.3, 3 / regions))
        gaining = pool and run < improved + _PATIENCE * runs
        work = _work(blocks, count or (len(np.unique(pool[0].labels)) if gaining else 1))
        left = 1 - run / runs
        warmth = min(1, 1.5 * left) / (scale or size)  # the last runs polish
        fresh = annealer.cut(labels) != annealer.cut(host)
        length, labels = annealer.run(labels, work, warmth * _HOT, warmth * _COLD, fresh)
        if length < (pool[0].length * (1 - TIE) if pool else math.inf):
            improved = run
        if length < math.inf:
            pool = _admitted(pool, _Member(length, labels, annealer.cut(labels)), _APART * left)
    if not pool:
        raise InputError("The moves' weights are too uneven to find modules. Even them out.")
    return renumbered(pool[0].labels[blocks.of_state])
