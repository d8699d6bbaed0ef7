"""The one way that a kernel is compiled: once, cached on disk, and without holding the GIL."""

import fcntl
import inspect
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

from qbm_engine.core.compiler import Kernel

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^from (qbm_engine[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """With NUMBA_DISABLE_JIT=1 the function stays plain Python, which a debugger can step through."""
    return _compiled(function, _nrt=True)


def inner_kernel(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """A kernel that makes no array and returns none, and so need not count references to those it is given.

    Counting takes an atomic operation for each array in each call, and much of the compiler's time.
    """
    return _compiled(function, _nrt=False)


def kernel_step(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """An inner kernel that is inlined in its callers, since a call would cost more than its work."""
    return _compiled(function, _nrt=False, forceinline=True)


def _compiled(function: Callable[Arguments, Returned], **options: Any) -> Callable[Arguments, Returned]:
    if numba.config.DISABLE_JIT:
        return function
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
    dispatcher = Kernel(function, options)
    _enable_caching(dispatcher)
    # Numba would keep a cached kernel after an upgrade that changed only the kernels that it calls.
    # The version is compared before the rest is unpickled, which may name a module that has since moved.
    index = dispatcher._cache._cache_file
    index._version = index._source_stamp = numba.__version__, _digest(Path(inspect.getfile(function)))
    index.load, index.save = (partial(_in_turn, index._cache_path, each) for each in (index.load, index.save))
    return cast(Callable[Arguments, Returned], dispatcher)


def _in_turn(folder: str, action: Callable[..., Returned], *arguments: object) -> Returned:
    """Numba writes a kernel's index before its code, so another process could load what was there before."""
    with ExitStack() as stack:
        with suppress(OSError):  # the folder is gone, or its file system has no locks
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return action(*arguments)


def _enable_caching(dispatcher: Any) -> None:
    """Numba tries NUMBA_CACHE_DIR, the source's folder and the user's cache. All may be read-only."""
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        numba.config.CACHE_DIR = str(_temporary_cache())
        dispatcher.enable_caching()


@cache
def _temporary_cache() -> Path:
    """A cached kernel is code, so nobody else may be able to write to its folder."""
    folder = Path(tempfile.gettempdir(), f"qbm-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return folder if private else Path(tempfile.mkdtemp(prefix="qbm-kernels-"))


@cache
def _digest(source: Path) -> bytes:
    """A digest of the compiled code in this file and in those that it imports, directly or not."""
    reached = [source]
    for path in reached:
        reached += [imported for imported in _imports(path) if imported not in reached]
    texts = (path.read_bytes() for path in reached)
    return sha256(b"".join(text for text in texts if b"core.compiled" in text or b"numba" in text)).digest()


@cache
def _imports(source: Path) -> list[Path]:
    """The engine's modules that a file imports, or imports names from."""
    paths: list[Path] = []
    for module, names in IMPORT.findall(source.read_text(encoding="utf-8")):
        folder = ROOT.joinpath(*module.split("."))
        paths += [folder, *(folder / name for name in re.findall(r"\w+", names))]
    return [file for path in dict.fromkeys(paths) if (file := path.with_suffix(".py")).is_file()]
