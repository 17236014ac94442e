"""Several elements at once: a number type for numba with one float in each lane of a vector register.

The element loops read as if for one element, and run on a group of `WIDTH`. The compiler cannot find this by itself,
because each loop looks laws up and holds further loops. Plain numbers fill every lane, and a comparison gives 1 or 0.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from elastin.support import Array

Lanes: TypeAlias = Any
WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_in_llvm: Callable[[Any], Callable[..., Any]] = intrinsic  # callers do not pass the first argument


def grouped(array: Array) -> Array:
    """From (elements, ...) to (groups, ..., WIDTH). The last element is repeated to fill the last group."""
    groups = -(-len(array) // WIDTH)
    whole = array if groups * WIDTH == len(array) else array.take(range(groups * WIDTH), axis=0, mode="clip")
    return np.moveaxis(whole.reshape(groups, WIDTH, *array.shape[1:]), 1, -1).copy()


def ungrouped(array: Array, elements: int) -> Array:
    return np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[:elements]


class _LanesType(types.Type):
    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Any, other: types.Type) -> Any:
        return context.can_convert(other, types.float64)


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vector(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
    vector = _VECTOR(ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
    return vector


@lower_cast(types.Number, _LanesType)
@lower_cast(types.Boolean, _LanesType)
def _fill(context: Any, builder: ir.IRBuilder, kind: types.Type, _: types.Type, value: ir.Value) -> ir.Value:
    return _vector(builder, [context.cast(builder, value, kind, types.float64)] * WIDTH)


def _define(function: Callable[..., Any], count: int, emit: Callable[..., ir.Value]) -> None:
    """Teaches numba `function` of one or two arguments, of which at least one has lanes."""

    def signature(*kinds: types.Type) -> Any:
        numbers = all(isinstance(kind, _LanesType | types.Number | types.Boolean) for kind in kinds)
        return _LANES(*[_LANES] * count) if numbers and _LANES in kinds else None

    type_callable(function)(lambda _: (lambda a: signature(a)) if count == 1 else (lambda a, b: signature(a, b)))
    lower_builtin(function, *[_LanesType] * count)(lambda _, builder, __, values: emit(builder, *values))


def _llvm(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), values)

    return emit


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, getattr(ir.IRBuilder, _instruction))
    _define(getattr(operator, f"i{_name}"), 2, getattr(ir.IRBuilder, _instruction))
for _function in (math.sqrt, math.exp, math.floor):
    _define(_function, 1, _llvm(_function.__name__))
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(abs, 1, _llvm("fabs"))
_define(operator.pow, 2, _llvm("pow"))
_define(operator.gt, 2, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR))
# Both give their second argument where the first is NaN.
_define(max, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@_in_llvm
def every(_: Any, condition: types.Type) -> Any:
    """Whether a comparison holds in all lanes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        holds = builder.bitcast(builder.fcmp_ordered(">", values[0], _VECTOR(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("==", holds, holds.type(2**WIDTH - 1))

    return types.boolean(_LANES), emit


@_in_llvm
def lanes(_: Any, array: types.Array) -> Any:
    """A view of a C-ordered array (..., WIDTH) of floats, in which the last axis has become the lanes."""
    kind = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        source, view = (
            context.make_array(array)(context, builder, values[0]),
            context.make_array(kind)(context, builder),
        )
        shape, strides = (cgutils.unpack_tuple(builder, part)[:-1] for part in (source.shape, source.strides))
        data = builder.bitcast(source.data, view.data.type)
        context.populate_array(
            view, data=data, shape=shape, strides=strides, itemsize=8 * WIDTH, meminfo=source.meminfo
        )
        if context.enable_nrt:
            context.nrt.incref(builder, kind, view._getvalue())
        return view._getvalue()

    return (kind(array), emit) if array.dtype == types.float64 and array.layout == "C" else None


@_in_llvm
def take(_: Any, row: types.Array, index: types.Type) -> Any:
    """Each lane's own entry of a `row` of lanes. The whole numbers in `index` must lie within it."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        data = builder.bitcast(context.make_array(row)(context, builder, values[0]).data, ir.DoubleType().as_pointer())
        numbers = ir.VectorType(cgutils.int32_t, WIDTH)
        places = builder.mul(builder.fptosi(values[1], numbers), numbers([WIDTH] * WIDTH))
        places = builder.add(places, numbers(list(range(WIDTH))))
        entries = (builder.gep(data, [builder.extract_element(places, cgutils.int32_t(k))]) for k in range(WIDTH))
        return _vector(builder, [builder.load(entry) for entry in entries])

    return _LANES(row, _LANES), emit
