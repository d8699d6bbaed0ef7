"""The one way that a kernel is compiled: once, cached on disk, and without holding the GIL."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
from numba.types import unliteral

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def kernel(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
    dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(function)
    resolve = dispatcher.get_call_template
    # Numba would compile a kernel anew for each constant that another kernel passes to it.
    dispatcher.get_call_template = lambda given, named: resolve(tuple(map(unliteral, given)), named)
    return cast(Callable[Arguments, Returned], dispatcher)
