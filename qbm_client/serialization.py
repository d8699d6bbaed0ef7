"""Python values as the JSON of a request.

Nothing is parsed or checked here. The service reads every form of a Hamiltonian, so Qiskit's operators
and complex numbers only have to be written down.
"""

import json
from collections.abc import Iterator, Mapping, Set, ValuesView
from typing import Any

CONVERSIONS = ("tolist", "to_list", "to_labels", "to_label")
"""The methods that give plain values for NumPy's types, a `SparsePauliOp`, a `PauliList` and a `Pauli`."""


def serialize(body: object) -> bytes:
    return json.dumps(_with_plain_keys(body), default=_plain).encode()


def _with_plain_keys(value: object) -> object:
    """Convert keys such as a `Pauli` or a NumPy integer, which `json` does not pass to `default`."""
    if not isinstance(value, Mapping):
        return value
    return {
        key if isinstance(key, str | int | float) else _plain(key): _with_plain_keys(item)
        for key, item in value.items()
    }


def _plain(value: Any) -> object:
    if isinstance(value, complex):
        return str(complex(value)) if value.imag else value.real
    for name in CONVERSIONS:
        if hasattr(value, name):
            return getattr(value, name)()
    if isinstance(value, range | Iterator | Set | ValuesView):
        return list(value)
    if isinstance(value, Mapping):
        return _with_plain_keys(value)
    raise TypeError(f"Expected a value that can be written as JSON, got a {type(value).__name__}.")
