"""Machine instructions that numba lacks. Each comes with the Python that replaces it when JIT is disabled."""

import threading
import time
from collections.abc import Callable
from typing import Any

from numba import config, extending, types

from qbm_engine.core.protocol import Array


def intrinsic(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """Numba's decorator of that name, given a function that does the same under NUMBA_DISABLE_JIT=1."""
    return lambda definition: plain if config.DISABLE_JIT else extending.intrinsic(definition)


@intrinsic(lambda mask: int(mask).bit_count())
def count_ones(_: Any, mask: Any) -> Any:
    return mask(mask), lambda context, builder, signature, given: builder.ctpop(given[0])


_counting = threading.Lock()


def _fetch_and_add(counters: Array, position: int, amount: int) -> int:
    with _counting:
        counters[position] += amount
        return int(counters[position] - amount)


@intrinsic(_fetch_and_add)
def fetch_and_add(_: Any, counters: Any, position: Any, amount: Any) -> Any:
    """Add to a counter atomically, and return its value before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), emit


_usleep = types.ExternalFunction("usleep", types.int32(types.int32))
sleep_microseconds: Any = (lambda count: time.sleep(1e-6 * count)) if config.DISABLE_JIT else _usleep
