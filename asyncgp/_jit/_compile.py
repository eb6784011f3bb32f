"""The only place that sets compiler options."""

import contextlib
import ctypes
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload, register_jitable, typeof_impl

from asyncgp._jit._cache import KernelCache
from asyncgp._jit._pipelines import EntryCompiler, InlineCompiler, SubroutineCompiler

Array: TypeAlias = np.ndarray[Any, Any]
# One element of a structured array, or a `new_record`. Kernels write `record.field`, and Python `record["field"]`.
Record: TypeAlias = Any

# Widens a record's narrow or unsigned field, so that arithmetic is signed and a callee is compiled only once.
as_int: Callable[[Any], int] = cast(Any, np.int64)

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they go without reference counts, which cost an atomic operation a slice.
# Division by zero gives infinity, as in numpy. fastmath stays off: NaN must mean NaN.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


_INNER_OPTIONS = {**_OPTIONS, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A step that only other kernels call. It is compiled into its callers."""
    return cast(F, register_jitable(pipeline_class=InlineCompiler, **_INNER_OPTIONS)(function))


def subroutine(function: F) -> F:
    """A kernel that stays a call: it is long or seldom run, so copies would only slow compiling."""
    return cast(F, register_jitable(pipeline_class=SubroutineCompiler, **_INNER_OPTIONS)(function))


def by_first_argument(stub: F) -> F:
    """Makes `stub(self, ...)`, in a kernel, run the method of that name on `self`, a named tuple."""

    @overload(stub, jit_options={"pipeline_class": InlineCompiler, **_INNER_OPTIONS}, strict=False)
    def choose(self: Any, *others: Any) -> Any:
        return getattr(self.instance_class, stub.__name__)

    return stub


def _dispatcher(function: F, *, nogil: bool) -> F:
    dispatcher = numba.njit(nogil=nogil, no_cfunc_wrapper=True, pipeline_class=EntryCompiler, **_OPTIONS)(function)
    if function.__module__.startswith("asyncgp."):
        dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def entry(function: F) -> F:
    """A brief kernel that Python calls. It keeps the GIL, which can take milliseconds to win back."""
    return _dispatcher(function, nogil=False)


def worker_entry(function: F) -> F:
    """A long kernel that Python calls on a worker thread. It releases the GIL."""
    return _dispatcher(function, nogil=True)


class _Stopwatch(threading.local):
    """The time that this thread has spent compiling, which a run's budget leaves out."""

    seconds = 0.0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        started = time.perf_counter() - self.seconds  # so that it can be nested
        yield
        self.seconds = time.perf_counter() - started


compiling = _Stopwatch()


@compiling.running()
def bind(function: F, *example: Any) -> F:
    """Compiles an entry for arguments like these. Calling the result skips numba's search for a match."""
    return cast(F, cast(Any, function).compile(tuple(numba.typeof(argument) for argument in example)))


Emitter: TypeAlias = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value, ir.Value], None]


def routine(name: str, emit: Emitter) -> CFunc:
    """Compiles the code that `emit` writes into a routine of four integers, which kernels reach by `call`.

    Calling by address keeps a large routine from being compiled again into every caller.
    Keep the result for as long as its address is in use.
    """
    signature = types.void(*[types.int64] * 4)

    @intrinsic
    def body(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
            emit(builder, *arguments)
            return context.get_dummy_value()

        return signature, generate

    def function(a: int, b: int, c: int, d: int) -> None:
        body(a, b, c, d)

    function.__module__ = getattr(emit, "func", emit).__module__
    function.__name__ = function.__qualname__ = name
    return _compiled_routine(function, signature.args)


def _compiled_routine(function: Callable[..., None], arguments: tuple[Any, ...], **pipeline: Any) -> CFunc:
    compiled = CFunc(function, (arguments, types.void), locals={}, options=dict(_OPTIONS), **pipeline)
    compiled._cache = KernelCache(function)
    with compiling.running():
        compiled.compile()
    return compiled


@functools.cache
def _routine_for(function: Callable[..., None], bundle_type: Any) -> CFunc:
    return _compiled_routine(function, (bundle_type, *[types.int64] * 3), pipeline_class=EntryCompiler)


def routine_on(function: Callable[..., None], bundle: Any) -> CFunc:
    """Compiles a function of a bundle like this one and three integers. `call` passes it the bundle's address.

    This suits what few runs need: the callers are compiled without it.
    """
    with global_compiler_lock:  # or two threads would each compile one, and one be freed
        return _routine_for(function, numba.typeof(bundle))


@intrinsic
def call(_: Any, address: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Calls the `routine` at `address`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), arguments[1:])
        return context.get_dummy_value()

    return types.void(*[types.int64] * 5), generate


@kernel
def address_of(array: Array) -> int:
    return as_int(array.ctypes.data)


@intrinsic
def array_at(_: Any, address: Any) -> Any:
    """An address as the pointer that `numba.carray` wants."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


@intrinsic
def view_at(_: Any, address: Any, count: Any, dtype: Any) -> Any:
    """So many records at an address, as an array. `numba.carray` would need reference counts."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        array, size = context.make_array(array_type)(context, builder), ir.IntType(64)(dtype.dtype.size)
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(array, data=data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(types.int64, types.int64, dtype), generate


@intrinsic
def float_at(_: Any, address: Any, offset: Any) -> Any:
    """The float64 that lies `offset` bytes past `address`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        place = builder.gep(builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), [arguments[1]])
        return builder.load(builder.bitcast(place, ir.DoubleType().as_pointer()), align=1)

    return types.float64(types.int64, types.int64), generate


@intrinsic
def read_as(_: Any, record: Any, dtype: Any) -> Any:
    """A record's memory as a record of another type, which must be of the same size."""
    return dtype.dtype(record, dtype), lambda context, builder, _, arguments: arguments[0]


def record_type(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


class _Structure(ctypes.Structure):
    """numpy's own records take microseconds to pass to a kernel, and box each field that is read."""

    __slots__ = ()
    __getitem__, __setitem__ = ctypes.Structure.__getattribute__, ctypes.Structure.__setattr__
    data = property(memoryview)  # where numba looks for a record's memory


typeof_impl.register(_Structure)(lambda record, _: record.numba_type)


@functools.cache
def _structure(dtype: np.dtype[Any]) -> Any:
    names = dtype.names or ()
    fields = [
        (name, _structure(dtype[name]) if dtype[name].names else np.ctypeslib.as_ctypes_type(dtype[name]))
        for name in names
    ]
    return type("Record", (_Structure,), {"_fields_": fields, "numba_type": numba.from_dtype(dtype), "__slots__": ()})


def new_record(dtype: np.dtype[Any], **values: Any) -> Record:
    """A record that kernels can change in place."""
    array = np.zeros(1, dtype)
    for name, value in values.items():
        array[name] = np.frombuffer(bytes(value), dtype[name]) if dtype[name].names else value
    return _structure(dtype).from_buffer(array.view(np.uint8))


def records_of(array: Array) -> Any:
    """The same memory, for Python code that handles one record at a time. The caller keeps `array` alive."""
    return ctypes.cast(array.ctypes.data, ctypes.POINTER(_structure(array.dtype)))
