"""Gathers the fixed numbers of a sum of products, so that each term costs one operation.

That changes rounding, so it is for single precision. Fixed numbers are combined in double
precision, which also spares divisions and underflows.
"""

import ast
import functools
from collections.abc import Callable
from typing import NamedTuple

type Factor = tuple[ast.expr, bool]  # and whether it stands above the line
type IsFixed = Callable[[ast.expr], bool]

_MINUS: Factor = ast.Constant(-1), True


class _Product(NamedTuple):
    fixed: list[Factor]
    varying: list[Factor]


def _factors(node: ast.expr, above: bool = True) -> list[Factor]:
    match node:
        case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
            return _factors(left, above) + _factors(right, above == isinstance(operator, ast.Mult))
        case ast.UnaryOp(ast.USub(), operand):
            return [_MINUS, *_factors(operand, above)]
    return [(node, above)]


def _multiplied(factors: list[Factor]) -> ast.expr:
    (result, above), *rest = factors
    if not above:
        result = ast.BinOp(ast.Constant(1), ast.Div(), result)
    for factor, above in rest:
        result = ast.BinOp(result, ast.Mult() if above else ast.Div(), factor)
    return result


def _added(terms: list[ast.expr]) -> ast.expr:
    return functools.reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), terms)


def _terms(node: ast.expr, is_fixed: IsFixed) -> list[_Product] | None:
    """The terms of a sum, if each has a fixed factor.

    Other sums stay as they are, because a difference such as `v - w` is exact near zero.
    """
    if is_fixed(node):
        return [_Product([(node, True)], [])]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        left, right = _terms(node.left, is_fixed), _terms(node.right, is_fixed)
        if not (left and right):
            return None
        sign = [_MINUS] * isinstance(node.op, ast.Sub)
        return left + [_Product(sign + term.fixed, term.varying) for term in right]
    factors = _factors(node)
    fixed = [factor for factor in factors if is_fixed(factor[0])]
    varying = [factor for factor in factors if factor not in fixed]
    if all(factor is _MINUS for factor in fixed):
        return None
    if len(varying) == 1 and varying[0][1] and (inner := _terms(varying[0][0], is_fixed)):
        return [_Product(fixed + term.fixed, term.varying) for term in inner]
    return [_Product(fixed, varying)]


def _nested(terms: list[_Product]) -> ast.expr:
    """The sum, with the factor that most terms share taken out of them, as in Horner's rule."""
    names = [[f.id for f, above in t.varying if above and isinstance(f, ast.Name)] for t in terms]
    counts = {name: sum(name in own for own in names) for own in names for name in own}
    if max(counts.values(), default=0) < 2:
        constants = [_multiplied(term.fixed) for term in terms if not term.varying]
        products = [_multiplied(term.fixed + term.varying) for term in terms if term.varying]
        return _added(constants + products)
    shared = max(counts, key=counts.__getitem__)
    inside, outside = [], []
    for term, own in zip(terms, names, strict=True):
        if shared in own:
            place = [above and getattr(f, "id", "") == shared for f, above in term.varying].index(
                True
            )
            inside.append(_Product(term.fixed, term.varying[:place] + term.varying[place + 1 :]))
        else:
            outside.append(term)
    product = ast.BinOp(_nested(inside), ast.Mult(), ast.Name(shared))
    return _added([_nested(outside), product]) if outside else product


def folded(node: ast.expr, is_fixed: IsFixed) -> ast.expr:
    """`node`, with the same value up to rounding."""
    terms = _terms(node, is_fixed)
    return _nested(terms) if terms else node
