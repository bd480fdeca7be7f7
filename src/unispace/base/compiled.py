"""Compiling the hot loops with numba, cached on disk."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_LOCK_SECONDS = 300


def _compile(dispatcher: Any, arguments: tuple[Any, ...]) -> None:
    """Under a lock: numba numbers its cache files without one, so jobs that start together could mix them up."""
    folder = Path(dispatcher.stats.cache_path)
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            stack.enter_context(FileLock(folder / "kernels.lock", timeout=_LOCK_SECONDS))
        try:
            dispatcher.compile(tuple(map(numba.typeof, arguments)))
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise OSError(
                f"{folder}: the cache of compiled code cannot be used ({error}). "
                "Delete this folder, or set NUMBA_CACHE_DIR to another."
            ) from error


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL. Call it from Python only."""
    if numba.config.DISABLE_JIT:  # numba's switch for debuggers
        return function
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return cast(Function, numba.njit(**_OPTIONS)(function))
    compiled = set()

    @wraps(function)
    def call(*arguments: Any) -> Any:
        # Far quicker to find than numba's own types.
        kinds = tuple((one.dtype, one.flags.num) if isinstance(one, np.ndarray) else type(one) for one in arguments)
        if kinds not in compiled:
            _compile(dispatcher, arguments)
            compiled.add(kinds)
        return dispatcher(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Compile a function that kernels call. Keep it in their file: numba's cache watches no other."""
    # Inlined, or a new kernel would call another compilation of it than a cached one does, with sums in another order.
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
