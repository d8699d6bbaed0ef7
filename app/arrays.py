"""Named arrays as one `.npz` file, never pickled."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from qbm_engine.core.protocol import Array


def pack(arrays: Mapping[str, Array]) -> bytes:
    """The bytes of an `.npz` file, or no bytes if there are no arrays."""
    if not arrays:
        return b""
    file = io.BytesIO()
    named: dict[str, Any] = dict(arrays)
    np.savez(file, allow_pickle=False, **named)
    return file.getvalue()


def unpack(packed: bytes) -> dict[str, Array]:
    if not packed:
        return {}
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        return dict(archive)
