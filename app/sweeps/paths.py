"""Setting a spec's fields by their dotted paths, such as `optimizer.learning_rate`."""

import re
from typing import Any

from qbm_engine.core.errors import Fault, SpecError, pointer, shown
from qbm_engine.core.notation import read_sum
from qbm_engine.core.paulis import dense, is_sparse, width
from qbm_engine.core.protocol import Json

PAULI_TERM = re.compile(r"(hamiltonian|model\.initial|\w*dataset\.(hamiltonian|values))\.[^.\d][^.]*")
"""The path of one coefficient in a sum of Pauli terms."""


def changed(spec: Json, point: Json) -> Json:
    """A copy of a spec with these values at their dotted paths."""
    for path in sorted(point, key=lambda path: path.count(".")):  # a whole choice before its fields
        spec = _with(spec, path.split("."), point[path], path)
    return spec


def _with(node: Any, steps: list[str], value: Any, path: str) -> Any:
    """A copy of `node` with `value` at the end of `steps`. What is off the path is shared, not copied."""
    if not steps:
        return value
    step, *rest = steps
    if node and not rest and PAULI_TERM.fullmatch(path):
        return _with_term(node, step, value)
    if node is None or isinstance(node, str):  # a choice that is left out, or given by its bare name
        node = {"type": node} if node else {}
    if isinstance(node, dict):
        return {**node, step: _with(node.get(step), rest, value, path)}
    if isinstance(node, list) and step in map(str, range(len(node))):
        index = int(step)
        return [*node[:index], _with(node[index], rest, value, path), *node[index + 1 :]]
    raise SpecError(
        Fault(pointer("grid", path), f"The path leads to {shown(step)} in {shown(node)}, which has none.")
    )


def _with_term(written: Any, label: str, coefficient: Any) -> Any:
    """A Pauli sum with one term's coefficient replaced, in whichever forms the sum and the label come.

    What cannot be read is passed on, so that the job's validation refuses it at its place.
    """
    try:
        terms = read_sum(written)
    except ValueError:
        return {**written, label: coefficient} if isinstance(written, dict) else written
    try:
        (label,) = read_sum({label: 1})
    except ValueError:
        return terms | {label: coefficient}
    units = max(width(terms), width([label]))
    spelled = {dense(each, units) if is_sparse(each) else each: each for each in terms}
    return terms | {spelled.get(dense(label, units) if is_sparse(label) else label, label): coefficient}
