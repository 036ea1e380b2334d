"""The inner loops of a search, which give the same results compiled or not.

Loading numba takes longer than a whole one-shot search. So a process starts on each kernel's slow
twin, and switches to compiled code once it has shown that it searches often.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from gistdex.deadline import paused

Function = TypeVar("Function", bound=Callable[..., Any])

_SEARCHES_BEFORE_COMPILING, _SECONDS_BEFORE_COMPILING = 12, 0.1
_SECONDS_OF_ANY_WORK = 0.7
"""About what loading numba takes."""

_searches: Counter[Hashable] = Counter()
_helpers: list[Callable[..., Any]] = []
_lock = threading.Lock()
_slow_seconds = 0.0
is_compiled = False


class Kernel:
    """`loops` is for numba. Without a `twin` in NumPy, the interpreter runs the loops itself."""

    def __init__(self, loops: Callable[..., Any], twin: Callable[..., Any] | None = None) -> None:
        self._loops, self.twin = loops, twin or loops
        self._has_run = False

    def __call__(self, *arguments: Any) -> Any:
        global _slow_seconds, is_compiled
        if is_compiled and self._has_run:
            return self.compiled(*arguments)
        if is_compiled:
            with paused():  # The first call compiles, which is no fault of this search.
                result = self.compiled(*arguments)
            self._has_run = True
            return result
        started = time.thread_time()
        result = self.twin(*arguments)
        _slow_seconds += time.thread_time() - started
        is_compiled |= _slow_seconds > _SECONDS_OF_ANY_WORK
        return result

    def for_size(self, is_large: bool) -> Callable[..., Any]:
        """Large work is worth compiling even for a single call."""
        return self.compiled if is_large else self

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        """Without fastmath, so that each sum is rounded as the twin rounds it."""
        from numba.extending import register_jitable

        from gistdex.jit import kernel

        with _lock:
            _define_intrinsics()
            while _helpers:
                register_jitable(error_model="numpy")(_helpers.pop())
        return partial(_call_interruptibly, kernel(self._loops, fastmath=False))


def _call_interruptibly(compiled: Callable[..., Any], *arguments: Any) -> Any:
    """When a kernel returns several arrays, numba wraps a Ctrl-C in a `SystemError` for each."""
    try:
        return compiled(*arguments)
    except SystemError as error:
        cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from None


def with_twin(twin: Callable[..., Any]) -> Callable[[Callable[..., Any]], Kernel]:
    return lambda loops: Kernel(loops, twin)


def helper(function: Function) -> Function:
    """Marks a function that kernels call."""
    _helpers.append(function)
    return function


def count_search(index: Hashable) -> None:
    """Each index has its own count, so that one search of many shards counts as one."""
    global is_compiled
    if not is_compiled:
        _searches[index] += 1
        is_often = _searches[index] > _SEARCHES_BEFORE_COMPILING
        is_compiled |= is_often and _slow_seconds > _SECONDS_BEFORE_COMPILING


def popcount(word: Any) -> int:
    return int(word).bit_count()


def prefetch(array: Any, index: Any) -> None:
    """Ask the processor to load an item of a flat array, and go on without waiting for it."""


@cache
def _define_intrinsics() -> None:
    """Compiled, `popcount` and `prefetch` are instructions that numba does not offer."""
    from llvmlite import ir
    from numba import types
    from numba.extending import intrinsic, overload

    @intrinsic
    def ctpop(_: Any, word: Any) -> Any:
        return types.int64(word), lambda _, builder, __, words: builder.ctpop(words[0])

    @intrinsic
    def load_early(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            data = context.make_array(array)(context, builder, arguments[0]).data
            address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
            flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # To read, into all data caches.
            kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
            function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
            builder.call(function, [address, *flags])

        return types.void(array, types.int64), emit

    # numba supplies the first argument.
    overload(popcount)(lambda word: lambda word: ctpop(word))  # type: ignore[call-arg]
    overload(prefetch)(lambda array, index: lambda array, index: load_early(array, index))  # type: ignore[call-arg]
