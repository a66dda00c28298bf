"""Processor instructions that numba does not offer. Imported with numba, by `compiled`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # For reading, into every level of the data cache.
    builder.call(function, [address, flag(0), flag(3), flag(1)])
    return context.get_dummy_value()


_prefetch = intrinsic(lambda _, array, at: (types.void(array, types.intp), _emit_prefetch))


def prefetch_for(array: Any, at: Any) -> Any:
    """The compiled form of `compiled.prefetch`, for arguments of the numba types given."""
    return lambda array, at: _prefetch(array, at)
