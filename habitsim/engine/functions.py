"""Brian2's mathematical functions inside kernels, for numbers and for lanes.

Single precision uses series that vectorise and are good to a few units in the last place.
Double precision calls the C library lane by lane, as Brian2 does.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types
from numpy.polynomial import Chebyshev, Polynomial

from habitsim.engine.lanes import Value, common, primitive, shaped
from habitsim.engine.layout import LANES

_LN2_HIGH = 355 / 512  # few bits, so that its multiples are exact
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
_ROOT_HALF_BITS = 0x3F3504F3


def _series(x: Value, coefficients: Sequence[float]) -> Value:
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * x + coefficient
    return total


def even(x: Value, function: Callable[[Any], Any], reach: float, terms: int) -> Value:
    """An even function within `reach` of zero, as a series in x² through Chebyshev's points."""
    fit = Chebyshev.interpolate(lambda square: function(square**0.5), terms - 1, (0, reach**2))
    return _series(x * x, np.asarray(fit.convert(kind=Polynomial).coef).tolist())


def _each(function: Callable[..., Any], *values: Value) -> Value:
    """Apply Numba's own version of `function` to each lane."""
    first = values[0]
    call = first.element(*(value.element for value in values))
    compiled = first.context.get_function(function, call)

    def one(lane: int) -> Value:
        return first.like(compiled(first.builder, [v.lane(lane).ir for v in values]), first.element)

    if any(value.in_lanes for value in values):
        return first.joined([one(lane) for lane in range(LANES)])
    return one(0)


def _from_library(function: Callable[..., Any]) -> Any:
    return primitive(common)(lambda *values: _each(function, *values))


tan, sinh, cosh = (_from_library(f) for f in (math.tan, math.sinh, math.cosh))
arcsin, arccos, arctan = (_from_library(f) for f in (math.asin, math.acos, math.atan))
log10, log1p, power = (_from_library(f) for f in (math.log10, math.log1p, math.pow))
floor_divide, remainder = _from_library(operator.floordiv), _from_library(operator.mod)
sqrt = primitive(common)(lambda x: x.llvm("sqrt"))
floor = primitive(common)(lambda x: x.llvm("floor"))
ceil = primitive(common)(lambda x: x.llvm("ceil"))


@primitive(common)
def absolute(x: Value) -> Value:
    return x.llvm("fabs") if x.floating else (x < 0).where(-x, x)


@primitive(common)
def sign(x: Value) -> Value:
    return (x > 0).where(1, (x < 0).where(-1, x))


@primitive(common)
def clip(x: Value, low: Any, high: Any) -> Value:
    """NaN stays NaN."""
    x = (x < low).where(low, x)
    return (x > high).where(high, x)


def _exprel_near_zero(x: Value) -> Value:
    return _series(x, [1 / math.factorial(n) for n in range(1, 8)])


@primitive(common)
def exp(x: Value) -> Value:
    if x.element != types.float32:
        return _each(math.exp, x)
    x = clip(x, -88.0, 89.0)
    shifted = x * (1 / math.log(2)) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * (math.log(2) - _LN2_HIGH)
    # 2**twos comes in two factors, because either end of its range is no float32.
    biased = (shifted.view(types.int32) + 254) & 0x1FF
    half = biased >> 1
    factors = [(exponent << 23).view(types.float32) for exponent in (half, biased - half)]
    return (_exprel_near_zero(rest) * rest + 1) * factors[0] * factors[1]


@primitive(common)
def expm1(x: Value) -> Value:
    if x.element != types.float32:
        return _each(math.expm1, x)
    return (absolute(x) < 0.4).where(_exprel_near_zero(x) * x, exp(x) - 1)


@primitive(common)
def exprel(x: Value) -> Value:
    return (absolute(x) < 1e-16).where(1, expm1(x) / x)


@primitive(common)
def tanh(x: Value) -> Value:
    if x.element != types.float32:
        return _each(math.tanh, x)
    grown = expm1(clip(x, -10.0, 10.0) * 2)
    return grown / (grown + 2)


def logarithm(x: Value, terms: int, factor: float = 1.0, twos: int = 0) -> Value:
    """`factor * log(x / 2**twos)` for a positive x, from a series of artanh with `terms` terms."""
    exponent = (x.view(types.int32) - (_ROOT_HALF_BITS + (twos << 23))) & -(1 << 23)
    rest = (x.view(types.int32) - exponent).view(types.float32)  # near 2**twos
    ratio = (rest - 2.0**twos) / (rest + 2.0**twos)
    series = even(ratio, lambda r: 2 * factor * np.arctanh(r) / r, 0.1716, terms)
    return exponent.to(types.float32) * (factor * math.log(2) / 2**23) + series * ratio


@primitive(common)
def log(x: Value) -> Value:
    if x.element != types.float32:
        return _each(math.log, x)
    edge = (x == 0).where(-math.inf, (x < 0).where(math.nan, x))
    return ((x > 0) & (x < math.inf)).where(logarithm(x, terms=4), edge)


def _wave(x: Value, phase: float) -> Value:
    """sin(x + phase * pi) in single precision, with whole turns taken off in double."""
    halves = x.to(types.float64) * (1 / math.pi) + phase
    whole = halves.llvm("rint")
    odd = (whole * 0.5).llvm("floor") != whole * 0.5
    angle = (halves - whole).to(types.float32)
    value = angle * even(angle, lambda x: np.pi * np.sinc(x), 0.5, 5)
    return odd.where(-value, value)


sin, cos = _from_library(math.sin), _from_library(math.cos)
sin32 = primitive(lambda x: shaped(types.float32, x))(lambda x: _wave(x, 0.0))
cos32 = primitive(lambda x: shaped(types.float32, x))(lambda x: _wave(x, 0.5))
