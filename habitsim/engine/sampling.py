"""Random words inside kernels, and the uniform, normal and Poisson numbers made of them."""

import math

import numpy as np
from numba import types

from habitsim.engine.functions import even, logarithm
from habitsim.engine.lanes import Lanes, Value, common, primitive
from habitsim.engine.layout import LANES

# Near 2**31 over the golden ratio, since a half plane gets every other word. Its continued fraction
# over 2**31 has no term above 3, which keeps the pairs evenly spread at every scale.
_HALF_GOLDEN = 0x4F1BC5A1


def _poisson_count(mean: float, uniform: float) -> float:
    """Invert the distribution, taking counts in order of their distance from the mode."""
    if not 0 < mean < 1e15:
        return 0.0 if mean == 0 else math.nan
    low = high = float(math.floor(mean))
    below = above = math.exp(low * math.log(mean) - mean - math.lgamma(low + 1))
    left = 1 - uniform - above
    while left > 0 and above > 1e-18:
        high += 1
        above *= mean / high
        left -= above
        if left > 0 and low > 0:
            below *= low / mean
            low -= 1
            left -= below
            if left <= 0:
                return low
    return high


@primitive(common)
def poisson(mean: Value, uniform: Value) -> Value:
    call = types.float64(types.float64, types.float64)

    def one(lane: int) -> Value:
        arguments = [mean.lane(lane).ir, uniform.lane(lane).ir]
        count = mean.context.compile_internal(mean.builder, _poisson_count, call, arguments)
        return mean.like(count, types.float64)

    return mean.joined([one(lane) for lane in range(LANES)]) if uniform.in_lanes else one(0)


def philox(counter: list[Value], key: Value) -> list[Value]:
    """Philox4x32-7 (Salmon, Moraes, Dror and Shaw, 2011) on words kept in 64-bit integers."""
    low = 0xFFFFFFFF
    a, b, c, d = counter
    first_key, second_key = key & low, key >> 32
    for _ in range(7):
        left, right = (a & low) * 0xD2511F53, (c & low) * 0xCD9E8D57
        a, b, c, d = (right >> 32) ^ b ^ first_key, right, (left >> 32) ^ d ^ second_key, left
        first_key, second_key = first_key + 0x9E3779B9, second_key + 0xBB67AE85
    return [word.to(types.int32) for word in (a, b, c, d)]


@primitive(types.UniTuple(Lanes(types.int32), 4))
def seeds(key: Value, first: Value, epoch: Value) -> list[Value]:
    """The starting state of sixteen generators for the tile at `first`."""
    counter = [first.numbered(types.int64) + first, 0, epoch & 0xFFFFFFFF, epoch >> 32]
    return philox([first.of(part, Lanes(types.int64)) for part in counter], key)


def _rotate(word: Value, places: int) -> Value:
    return (word << places) | (word >> (32 - places))


@primitive(types.UniTuple(Lanes(types.int32), 5))
def xoshiro(a: Value, b: Value, c: Value, d: Value) -> list[Value]:
    """A word of xoshiro128+ (Blackman and Vigna, 2021), and the next state."""
    return [a + d, a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 9), _rotate(b ^ d, 11)]


@primitive(Lanes(types.float32))
def uniform(word: Value) -> Value:
    """Inside (0, 1), and finest near 0, where rare events are decided."""
    value = ((word >> 1).to(types.float32) + 0.5) * 2.0**-31
    return (value < 1 - 2.0**-24).where(value, 1 - 2.0**-24)


@primitive(Lanes(types.float32))
def squared_radius(word: Value) -> Value:
    """The first half of the Box-Muller transform: -2 log(u), where u is the word's upper bits."""
    return logarithm(((word >> 1) | 1).to(types.float32), terms=3, factor=-2.0, twos=31)


@primitive(types.UniTuple(Lanes(types.float32), 2))
def turned(squared_radius: Value, word: Value) -> list[Value]:
    """Two normal numbers from one word, whose lowest bit chooses the half plane.

    The direction is the word times the golden ratio. The 2**32 pairs then cover the plane as a
    sunflower's seeds do, more evenly than as many independent pairs would.
    """
    radius = (squared_radius.llvm("sqrt").view(types.int32) | (word << 31)).view(types.float32)
    angle = (word * _HALF_GOLDEN).to(types.float32) * 2.0**-32  # in half turns
    cosine = even(angle, lambda x: np.cos(np.pi * x), 0.5, 5)
    return [radius * cosine, radius * angle * even(angle, lambda x: np.pi * np.sinc(x), 0.5, 4)]
