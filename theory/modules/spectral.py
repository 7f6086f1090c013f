"""Spectral partitions, as starting points: random regions seldom find well-separated clusters."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from habitsim.theory.modules.blocks import Blocks


def spectral_partitions(blocks: Blocks, counts: Sequence[int]) -> Iterator[np.ndarray]:
    """The blocks' clusters for each count, by Damle, Minden and Ying's (2019) pivoted QR method."""
    size, links = len(blocks), blocks.links.tocoo()
    flows = np.zeros((size, size))
    flows[links.row, links.col] = blocks.flows[:, 0] + blocks.flows[:, 1]
    scale = np.maximum(flows.sum(axis=1), np.finfo(float).tiny) ** -0.5
    wanted = size - max(counts), size - 1
    vectors = linalg.eigh(scale[:, None] * flows * scale, subset_by_index=wanted)[1]
    for count in counts:
        points = vectors[:, -count:]
        centres = linalg.qr(points.T, mode="r", pivoting=True)[1][:count]
        left, _, right = np.linalg.svd(points[centres].T)
        yield np.abs(points @ left @ right).argmax(axis=1)
