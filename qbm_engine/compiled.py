"""The one way that a kernel is compiled: once, cached on disk, and without holding the GIL."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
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
    # It would also keep a cached kernel after an upgrade that changed only the kernels that it calls.
    dispatcher._cache._cache_file._source_stamp = _sources()
    return cast(Callable[Arguments, Returned], dispatcher)


@cache
def _sources() -> bytes:
    """A digest of every file that has kernels, and of this one."""
    texts = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return sha256(b"".join(text for text in texts if b"@kernel" in text)).digest()
