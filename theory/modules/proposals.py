"""Changes to a partition that keep its modules connected: small moves, and new starting points.

The graph is in CSR form (`pointers`, `neighbours`, and each link's `owners`). `labels[0]` is the
current partition and `labels[1]` the trial. `scratch` has the rows named below.
"""

import numpy as np

from habitsim.theory.modules.blocks import STATES
from habitsim.theory.modules.compiled import below, helper, kernel, uniform

MOVED, _QUEUE, _SEEN, _PIECE, _ROOT, _OPEN = range(6)
SCRATCH_ROWS = 6
# Shares of proposals: that may start inside a module; that make a new one, including those.
_INSIDE, _NEW_MODULE = 0.11, 0.18


@helper
def _free_slot(table: np.ndarray, after: int) -> int:
    """The first empty slot past `after`, or -1."""
    for slot in range(after + 1, table.shape[1]):
        if table[0, slot, STATES] < 0.5:
            return slot
    return -1


@helper
def _root(scratch: np.ndarray, piece: int) -> int:
    while scratch[_ROOT, piece] != piece:
        piece = scratch[_ROOT, piece]
    return piece


@helper
def propose(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    owners: np.ndarray,
    table: np.ndarray,
    labels: np.ndarray,
    scratch: np.ndarray,
    state: np.ndarray,
    stamp: int,
    links: np.ndarray,
    focused: int,
) -> tuple[int, int]:
    """Change the trial labels; return how many blocks moved and how many were searched.

    The change starts at one of the first `focused` of `links`, or at any link if that is 0.
    """
    size = labels.shape[1]
    kind = uniform(state)
    for _ in range(60):
        link = below(state, focused or len(neighbours))
        link = links[link] if focused else link
        if kind < _INSIDE or labels[0, owners[link]] != labels[0, neighbours[link]]:
            break
    block = owners[link]
    donor, receiver = labels[0, block], labels[0, neighbours[link]]
    if donor == receiver or kind < _NEW_MODULE:
        receiver = _free_slot(table, -1)
        if receiver < 0:
            return 0, 0
    # Clump sizes have a heavy tail; one that outgrows its module is a merge.
    wanted = 1 if uniform(state) < 0.5 else int(1.0 / (uniform(state) + 1.0 / size) ** 0.9) + 1
    moved = 0
    scratch[_QUEUE, 0] = block
    scratch[_SEEN, block] = stamp
    queued = 1
    while moved < wanted and moved < queued:
        pick = moved + below(state, queued - moved)
        block = scratch[_QUEUE, pick]
        scratch[_QUEUE, pick] = scratch[_QUEUE, moved]
        scratch[MOVED, moved] = block
        labels[1, block] = receiver
        moved += 1
        for link in range(pointers[block], pointers[block + 1]):
            other = neighbours[link]
            scratch[_QUEUE, queued] = other
            queued += (labels[0, other] == donor) & (scratch[_SEEN, other] != stamp)
            scratch[_SEEN, other] = stamp

    # What is left in the queue borders the clump. Search from all of it at once, until at most
    # one piece of the donor is still growing: the others have been cut off.
    first = head = moved
    growing = queued - moved
    for index in range(first, queued):
        scratch[_PIECE, scratch[_QUEUE, index]] = index
        scratch[_ROOT, index] = index
        scratch[_OPEN, index] = 1
    cut = False
    while growing > 1:
        block = scratch[_QUEUE, head]
        head += 1
        piece = _root(scratch, scratch[_PIECE, block])
        for link in range(pointers[block], pointers[block + 1]):
            other = neighbours[link]
            if labels[1, other] != donor:
                continue
            if scratch[_SEEN, other] != stamp:
                scratch[_SEEN, other] = stamp
                scratch[_PIECE, other] = piece
                scratch[_OPEN, piece] += 1
                scratch[_QUEUE, queued] = other
                queued += 1
            else:
                met = _root(scratch, scratch[_PIECE, other])
                if met != piece:
                    scratch[_ROOT, met] = piece
                    scratch[_OPEN, piece] += scratch[_OPEN, met]
                    growing -= 1
        scratch[_OPEN, piece] -= 1
        if scratch[_OPEN, piece] == 0 and growing > 1:
            growing -= 1
            cut = True
    if cut:
        # Pieces that were cut off follow the clump, or become modules; _OPEN notes size + 1 + slot.
        apart, slot = uniform(state) < 0.3, -1
        for index in range(first, queued):
            block = scratch[_QUEUE, index]
            piece = _root(scratch, scratch[_PIECE, block])
            if scratch[_OPEN, piece] == 0:
                scratch[_OPEN, piece] = size + 1 + receiver
                if apart:
                    slot = _free_slot(table, slot)
                    if slot == receiver:
                        slot = _free_slot(table, slot)
                    apart = slot >= 0
                    if apart:
                        scratch[_OPEN, piece] = size + 1 + slot
            if scratch[_OPEN, piece] > size:
                labels[1, block] = scratch[_OPEN, piece] - size - 1
                scratch[MOVED, moved] = block
                moved += 1
    return moved, queued


@kernel
def graft(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    host: np.ndarray,
    donor: np.ndarray,
    regions: int,
    share: float,
    child: np.ndarray,
    scratch: np.ndarray,
    state: np.ndarray,
) -> None:
    """Make `child` the connected pieces of `host` under about `share` of `donor`'s modules.

    With `regions`, the donor is first overwritten with that many regions grown from random blocks.
    """
    size = len(host)
    if regions:
        for block in range(size):
            donor[block] = -1
        queued = 0
        while queued < regions:
            block = int(uniform(state) * size)
            if donor[block] < 0:
                donor[block] = queued
                scratch[_QUEUE, queued] = block
                queued += 1
        for head in range(size):
            pick = head + int(uniform(state) * (queued - head))
            block = scratch[_QUEUE, pick]
            scratch[_QUEUE, pick] = scratch[_QUEUE, head]
            for link in range(pointers[block], pointers[block + 1]):
                other = neighbours[link]
                if donor[other] < 0:
                    donor[other] = donor[block]
                    scratch[_QUEUE, queued] = other
                    queued += 1
    for module in range(size):
        scratch[_OPEN, module] = uniform(state) < share
    scratch[_OPEN, donor[int(uniform(state) * size)]] = 1
    for block in range(size):
        scratch[_PIECE, block] = (
            size + donor[block] if scratch[_OPEN, donor[block]] else host[block]
        )
        child[block] = -1
    count = 0
    for first in range(size):
        if child[first] < 0:
            child[first] = count
            scratch[_QUEUE, 0] = first
            queued = 1
            while queued:
                queued -= 1
                block = scratch[_QUEUE, queued]
                for link in range(pointers[block], pointers[block + 1]):
                    other = neighbours[link]
                    if child[other] < 0 and scratch[_PIECE, other] == scratch[_PIECE, block]:
                        child[other] = count
                        scratch[_QUEUE, queued] = other
                        queued += 1
            count += 1
