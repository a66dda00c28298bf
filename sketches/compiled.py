"""Loops that numpy cannot express, compiled by numba on first use.

Importing numba takes longer than comparing two queries, so nothing imports it until a kernel runs.
Kernels release the GIL, which is what lets the local runner's threads use every core.
"""

import functools
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

_lock = threading.Lock()
_helpers: list[Callable[..., Any]] = []


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` when it is first called. It may call `helper`s of its own module."""

    @functools.cache
    def compile_() -> Callable[P, R]:
        import numba
        from numba.extending import register_jitable

        with _lock:
            _register_prefetch()
            while _helpers:
                register_jitable(forceinline=True, error_model="numpy")(_helpers.pop())
        # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
        fast = {"contract", "reassoc"}
        compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fast)(function)
        # If neither the package's folder nor the home can be written, each process compiles anew.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Callable[P, R], compiled)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return compile_()(*args, **kwargs)

    return call


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call `function`. It stays a plain function for everyone else."""
    _helpers.append(function)
    return function


def prefetch(array: Any, at: int) -> None:
    """In a kernel: start to load the flat array's element `at`, which need not exist."""


@functools.cache
def _register_prefetch() -> None:
    from numba.extending import overload

    from querysim.sketches.intrinsics import prefetch_for

    overload(prefetch, inline="always", strict=False)(prefetch_for)
