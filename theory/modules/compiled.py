"""How the optimisers' kernels are compiled, and the helpers that they share."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import get_item_pointer
from numba.extending import intrinsic

from habitsim.caching import cached_njit

# Kernels allocate nothing, so reference counting is off: they compile and run faster without it.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp"}, "_nrt": False}
kernel = cached_njit(**_OPTIONS)
helper = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)

WIDTH = 4
_FOUR = ir.VectorType(ir.DoubleType(), WIDTH)


def random_state(rng: np.random.Generator) -> np.ndarray:
    """A state for `uniform`, drawn from `rng`."""
    return rng.integers(1, 2**63, 1, dtype=np.uint64)


@helper
def uniform(state: np.ndarray) -> float:
    """The next number in [0, 1) from the top bits of Knuth's 64-bit linear generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) * 2.0**-53


@helper
def below(state: np.ndarray, count: int) -> Any:
    """A random whole number from 0 to `count - 1`."""
    return np.uint32(uniform(state) * count)


@intrinsic
def _add_four(_: Any, matrix: Any, row: Any, source: Any, column: Any, factor: Any) -> Any:
    """`matrix[row, column:][:4] += factor * matrix[source, column:][:4]`, as one instruction."""

    def build(context: Any, builder: Any, _: Any, values: list[Any]) -> None:
        array, four = context.make_array(matrix)(context, builder, values[0]), _FOUR.as_pointer()
        target, added = (
            builder.bitcast(
                get_item_pointer(context, builder, matrix, array, [at, values[3]]), four
            )
            for at in values[1:3]
        )
        factors = ir.Constant(_FOUR, None)
        for lane in range(WIDTH):
            factors = builder.insert_element(factors, values[4], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(added, align=8), flags=["contract"])
        total = builder.fadd(builder.load(target, align=8), product, flags=["contract"])
        builder.store(total, target, align=8)

    return types.none(matrix, types.intp, types.intp, types.intp, types.float64), build


@helper
def invert_corner(matrix: np.ndarray, size: int) -> None:
    """Invert `matrix[:size, :size]` in place. It is diagonally dominant, so needs no pivoting.

    Rows must go on to a multiple of `WIDTH`; what lies beyond `size` in them is cleared.
    """
    for i in range(size):
        for j in range(size, size + -size % WIDTH):
            matrix[i, j] = 0.0
    for k in range(size):
        pivot = 1.0 / matrix[k, k]
        for i in range(size):
            if i != k:
                factor = -matrix[i, k] * pivot
                for j in range(0, size, WIDTH):
                    _add_four(matrix, i, k, j, factor)
                matrix[i, k] = factor
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] *= pivot
