"""The one parser of Pauli labels and Hamiltonians, in the forms that people and their libraries write.

A label is dense, as in "XIIZ", or sparse, as in "X0 Z3", in either letter case. A sum is a mapping from
labels to coefficients, a list of pairs, text such as "ZZI - 0.5 XII", or an operator with a `to_list`.
The parser gives upper-case labels, and the units of a sparse label in ascending order.
"""

import cmath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Complex
from typing import Any, NamedTuple

from qbm_engine.core.errors import shown
from qbm_engine.core.paulis import is_sparse, width
from qbm_engine.core.spec import invalid

MAX_TERMS = 20_000
MAX_UNITS = 4_000
"""The highest number in a sparse label is below this: the widest model's units and their ancillas."""
IMAGINARY_ROUNDING = 1e-7
"""An imaginary part is dropped as rounding if it is at most this fraction of the largest coefficient."""

LABEL_EXAMPLE = 'Write a letter for each unit, as in "XIIZ", or number the units, as in "X0 Z3".'
SUM_EXAMPLE = 'Write {"ZZ": 1, "XI": -0.5}, [["ZZ", 1], ["XI", -0.5]] or "Z0 Z1 - 0.5 X0".'

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_FACTOR = r"[IXYZ](?:_?\d+|\(\d+\))"
_FACTORS = rf"{_FACTOR}(?:[ \t*@]*+{_FACTOR})*+"
_SPARSE_LABEL = re.compile(rf"[\[(]?\s*+({_FACTORS})?\s*+[\])]?", re.ASCII)
_TERM = re.compile(
    rf"""(?P<signs>[-+\s]*+)
    (?P<coefficient>{_NUMBER}j?|\([-+]?{_NUMBER}(?:[-+]{_NUMBER})?j?\))?
    (?:(?(coefficient)[ \t]*+\*?[ \t]*+)
       (?P<label>\[[^\]\n]*+\]|\({_FACTORS}\)|{_FACTORS}|[IXYZ]++))?
    (?=[ \t]*+(?:[-+]|$)|\s*+\Z)""",
    re.ASCII | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class WrittenTerm(NamedTuple):
    place: tuple[str | int, ...]
    """The path from the sum to this term, for an error to point at."""
    label: Any
    coefficient: Any


def read_labels(labels: list[str]) -> list[str]:
    return _parsed_labels([WrittenTerm((position,), label, 1) for position, label in enumerate(labels)])


def read_sum(given: Any, repeats_add_up: bool = True) -> dict[str, float]:
    """Real coefficients by label. Where any label is sparse, all are given as sparse ones."""
    terms: list[WrittenTerm] = []
    for term in _written_terms(given):
        if len(terms) == MAX_TERMS:
            raise invalid(f"Expected at most {MAX_TERMS:,} terms, got more.")
        terms.append(term)
    labels = _parsed_labels(terms)
    totals: dict[str, complex] = {}
    firsts: dict[str, tuple[str, WrittenTerm]] = {}
    for label, term in zip(labels, terms, strict=True):
        operator = " ".join(f for f in label.split() if f[0] != "I") if is_sparse(label) else label
        if operator in totals and not repeats_add_up:
            raise invalid(f"The term {shown(label)} is listed twice. Remove one of them.", *term.place)
        totals[operator] = totals.get(operator, 0) + _coefficient(term)
        if operator not in firsts or width([label]) > width([firsts[operator][0]]):
            firsts[operator] = label, term
    rounding = IMAGINARY_ROUNDING * max(max(abs(c.real), abs(c.imag)) for c in totals.values())
    for operator, (label, term) in firsts.items():
        if abs(totals[operator].imag) > rounding:
            message = f"Expected a real number for {shown(label)}, got {totals[operator]:g}"
            raise invalid(f"{message}, which makes the sum not Hermitian. {SUM_EXAMPLE}", *term.place)
    return {label: totals[operator].real for operator, (label, _) in firsts.items()}


def _written_terms(given: Any) -> Iterator[WrittenTerm]:
    if hasattr(given, "to_list"):  # Qiskit's SparsePauliOp, whose labels mean the same matrices as ours
        given = given.to_list()
    if isinstance(given, str):
        yield from _terms_of_text(given)
    elif isinstance(given, Mapping):
        yield from (WrittenTerm((str(label),), label, value) for label, value in given.items())
    elif isinstance(given, list | tuple):
        for position, pair in enumerate(given):
            if not isinstance(pair, list | tuple) or len(pair) != 2:
                raise invalid(f"Expected [label, coefficient], got {shown(pair)}. {SUM_EXAMPLE}", position)
            yield WrittenTerm((position,), *pair)
    else:
        raise invalid(f"Expected a sum of Pauli terms, got {shown(given)}. {SUM_EXAMPLE}")


def _terms_of_text(text: str) -> Iterator[WrittenTerm]:
    """Split text into terms, which are separated by + or −, or by the end of a line that has a label."""
    text = re.sub(r"\A\s*H\s*=", "", text.replace("−", "-").replace("\r", "").replace("\xa0", " ")).strip()
    start, needs_sign = 0, False
    while start < len(text):
        term = _TERM.match(text, start)
        if not (term and (term["coefficient"] or term["label"])) or (needs_sign and term["signs"].isspace()):
            rest = shown(text[start:].strip()[:40])
            raise invalid(f"Expected a coefficient and then a Pauli label, got {rest}. {SUM_EXAMPLE}")
        coefficient = complex(term["coefficient"] or 1) * (-1) ** term["signs"].count("-")
        yield WrittenTerm((), term["label"] or "I", coefficient)
        start, needs_sign = term.end(), not term["label"]


def _coefficient(term: WrittenTerm) -> complex:
    """Parse a coefficient. JSON has no complex numbers, so text such as "(0.5+0j)" is accepted too."""
    value = term.coefficient
    if (isinstance(value, Complex) and not isinstance(value, bool)) or "j" in str(value)[-2:]:
        with suppress(ValueError, TypeError, OverflowError):
            if cmath.isfinite(number := complex(value)):
                return number
    raise invalid(f"Expected a real number as a coefficient, got {shown(value)}. {SUM_EXAMPLE}", *term.place)


def _parsed_labels(terms: list[WrittenTerm]) -> list[str]:
    """The terms' labels, all dense and of one length, or else all sparse."""
    if not terms:
        raise invalid(f"Expected at least one Pauli term, got none. {SUM_EXAMPLE}")
    labels = [_parsed_label(term) for term in terms]
    if not (first := next((label for label in labels if not is_sparse(label)), None)):
        return labels
    for label, term in zip(labels, terms, strict=True):
        if width([label]) > len(first) if is_sparse(label) else len(label) != len(first):
            raise invalid(
                f"Expected labels of one length: {shown(first)} has {len(first)} units, but {shown(label)} "
                f"has {width([label])}. {LABEL_EXAMPLE}",
                *term.place,
            )
    if not any(map(is_sparse, labels)):
        return labels
    return [label if is_sparse(label) else _sparse_label(dict(enumerate(label))) for label in labels]


def _parsed_label(term: WrittenTerm) -> str:
    """Normalize a label. A lone I, like an empty label, is the identity on any number of units."""
    if not isinstance(term.label, str):
        raise invalid(f"Expected a Pauli label, got {shown(term.label)}. {LABEL_EXAMPLE}", *term.place)
    label = term.label.strip().upper() if term.label.isascii() else term.label
    if label in ("I", ""):
        return "I0"
    if not label.strip("IXYZ"):
        return label
    if not (sparse := _SPARSE_LABEL.fullmatch(label)):
        strange = re.search(r"[^IXYZ\d\s*@_()\[\]]", label)
        found = f"{shown(strange[0])} in {shown(term.label)}" if strange else shown(term.label)
        raise invalid(f"Expected the Pauli letters I, X, Y and Z, got {found}. {LABEL_EXAMPLE}", *term.place)
    letters: dict[int, str] = {}
    for letter, digits in re.findall(r"([IXYZ])\D?(\d+)", sparse[1] or "I0"):
        if (unit := int(digits[:20])) in letters:
            raise invalid(f"Unit {unit} has two letters in {shown(term.label)}. {LABEL_EXAMPLE}", *term.place)
        letters[unit] = letter
    return _sparse_label(letters)


def _sparse_label(letters: dict[int, str]) -> str:
    """Write the letters as a sparse label. An I is kept only on the last unit, to give the width."""
    if (last := max(letters)) >= MAX_UNITS:
        raise invalid(f"Expected units below {MAX_UNITS:,} in a sparse label, got {shown(last)}.")
    return " ".join(f"{letters[u]}{u}" for u in sorted(letters) if letters[u] != "I" or u == last)
