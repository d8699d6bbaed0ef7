"""The check of a Boltzmann machine from a file."""

import numpy as np
from pydantic import ValidationError

from qbm_engine.backends.spec import runs_circuits
from qbm_engine.core.capabilities import NOTHING, Capability
from qbm_engine.core.errors import SpecError, shown
from qbm_engine.core.limits import DENSE_LABEL_UNITS
from qbm_engine.core.pauli_fields import MAX_COEFFICIENT
from qbm_engine.core.paulis import Terms, X
from qbm_engine.core.spec import as_written
from qbm_engine.core.structure import traced_units
from qbm_engine.data.shapes import WIDEST_MODEL
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.registry import METHODS, reader_of
from qbm_engine.methods.sampling.effort import POPULATIONS
from qbm_engine.methods.sampling.spec import ChainSpec
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.methods.tensor_network.spec import TensorNetwork
from qbm_engine.methods.varqite import cost as varqite_cost
from qbm_engine.methods.varqite.settings import FEEDBACK_SETTINGS, VarqiteSettings
from qbm_engine.models.files.archive import MODEL, MOST_TEXT_BYTES, check_size, damaged, newer
from qbm_engine.models.files.claims import Claims, require
from qbm_engine.models.machine import Machine
from qbm_engine.models.spec import MAX_MODEL_TERMS
from qbm_engine.models.usage import Usage
from qbm_engine.own.spec import CircuitAnsatz

MOST_CHAINS, MOST_TEMPERATURES = 100_000, 2**20
"""Of the chains that a model keeps from its training, and of the annealing that it asks for."""
STRONGEST_BASE = 10
SHORTEST_ENTRY = 8
"""The fewest bytes in which a document lists one of a feature's coefficients."""
DERIVED = ("unit_names", "classes", "feature_coefficients", "feature_centers", "feature_scales")
"""The fields that follow from the codec and the weights, and are written anew."""


def boltzmann_machine(claims: Claims) -> Usage:
    visible, codec = claims.count("visible", 1, WIDEST_MODEL), claims.codec
    require(not codec or (codec.units == visible and not codec.numeric), "its codec is of another model")
    terms = _terms(claims, visible + claims.count("hidden", 0, WIDEST_MODEL))
    rows = 1 + len(codec.feature_names) if codec else 1
    weights = claims.array("weights", float, rows, len(terms), low=-MAX_COEFFICIENT, high=MAX_COEFFICIENT)
    check_size(MODEL, SHORTEST_ENTRY * weights[1:].size, MOST_TEXT_BYTES)
    machine = Machine(terms, visible, weights, codec)
    described = machine.document()
    if terms.units > DENSE_LABEL_UNITS and claims.document.get("hamiltonian") is None:
        claims.document["hamiltonian"] = described["hamiltonian"]  # release 0.1.0 listed no wide one
    claims.repeats({"hamiltonian": described["hamiltonian"], "features": machine.features})
    claims.document = {name: it for name, it in claims.document.items() if name not in DERIVED} | described
    if errors := claims.document.get("coefficient_errors"):
        by_term = isinstance(errors, dict) and errors.keys() == (described["hamiltonian"] or {}).keys()
        require(by_term and {*map(type, errors.values())} <= {float}, "its errors are not those of its terms")
    _check_evolved(claims, terms.units)
    reader = _reader(claims, machine)
    usage = _usage(reader, machine)
    _check_kept_arrays(claims, machine, reader, usage)
    if FEEDBACK_SETTINGS in claims.unchecked:
        _check_feedback_settings(claims, machine)
    return usage


def _terms(claims: Claims, units: int) -> Terms:
    sites = claims.array(
        "sites", np.int32, range(1, MAX_MODEL_TERMS + 1), range(1, max(units, 2) + 1), low=0, high=units - 1
    )
    letters = claims.array("letters", np.uint8, *sites.shape, low=0, high=3)
    acting, terms = letters > 0, Terms(units, sites, letters)
    in_order = ~acting[:, 1:] | (acting[:, :-1] & (sites[:, 1:] > sites[:, :-1]))
    require(acting[:, 0].all() and in_order.all(), "a term's units do not ascend")
    require(len(terms.distinct()[0]) == len(terms), "it has a term twice")
    return terms


def _check_evolved(claims: Claims, units: int) -> None:
    """The two parts of an evolved machine are shown, and training can start from them."""
    if (parts := claims.document.get("evolved")) is None:
        return
    require(isinstance(parts, dict) and parts.keys() == {"gibbs", "evolution"}, "it lacks an evolved part")
    for terms in parts.values():
        require(isinstance(terms, dict) and terms, "an evolved part has no terms")
        for label, value in terms.items():
            number = type(value) is float and abs(value) <= MAX_COEFFICIENT
            require(
                number and len(label) == units and not label.strip("IXYZ"), "an evolved term is malformed"
            )


def _reader(claims: Claims, machine: Machine) -> MethodSpec:
    """A file chooses among the methods that read models. None of those reaches another machine."""
    named = claims.document.get("method")
    if isinstance(named, dict) and isinstance(kind := named.get("type"), str) and kind not in METHODS.members:
        raise newer(f"it is read by the unknown method {shown(kind)}")
    try:
        reader = reader_of(claims.document)
    except SpecError:
        raise damaged("its method is not a preparation") from None
    plain_chains = isinstance(reader, ChainSpec) and reader == type(reader)(type=reader.type)
    reads = plain_chains or reader in (TensorNetwork(), reader.reader(machine.terms, machine.visible))
    require(reads and not runs_circuits(reader), f"{reader.type}, as it is set there, does not read models")
    require(Capability.BATCHES in reader.offers or not machine.features, f"{reader.type} reads no classifier")
    claims.document["method"] = as_written(reader)
    return reader


def _usage(reader: MethodSpec, machine: Machine) -> Usage:
    """Raises a `SpecError` if the method cannot take these terms, or coefficients this large."""
    terms, coefficients = machine.terms, machine.weights[0]
    work = Workload(
        terms,
        machine.visible,
        float(np.linalg.norm(coefficients)),
        needs=Capability.MINIBATCH_GRADIENTS if isinstance(reader, MarkovChain) else NOTHING,
        transverse=float(np.abs(coefficients[terms.letters[:, 0] == X]).max(initial=0)),
    )
    try:
        reader.estimate(work)
        return reader.usage(terms, machine.visible, bool(machine.features))
    except SpecError as error:
        reason = f"{reader.type} cannot read it. {error.faults[0].message.removesuffix('.')}"
        raise SpecError(*damaged(reason).faults, code=error.code.replace("spec", "model")) from None


def _check_kept_arrays(claims: Claims, machine: Machine, reader: MethodSpec, usage: Usage) -> None:
    """The arrays that a method keeps from training have an entry for each unit that it samples."""
    units = machine.terms.units
    traced = traced_units(machine.terms, machine.visible).sum() if isinstance(reader, MarkovChain) else 0
    sampled = units - int(traced)
    chains, used = 0, isinstance(reader, ChainSpec)
    if "base" in claims.unchecked:
        size = sampled if used else range(units + 1)
        claims.array("base", float, size, low=-STRONGEST_BASE, high=STRONGEST_BASE)
    if "chains" in claims.unchecked:
        counts = range(2 * POPULATIONS if used else 1, MOST_CHAINS + 1)
        size = -(-sampled // 8) if used else range(units + 1)
        chains = len(claims.array("chains", np.uint8, counts, size, low=0, high=255))
    if "annealing" in claims.unchecked:
        chains = max(chains, int(claims.array("annealing", np.int64, 2, low=1, high=MOST_TEMPERATURES)[0]))
        require(chains <= MOST_CHAINS, "it asks for too many chains")
    if "qaoa_angles" in claims.unchecked:
        claims.array("qaoa_angles", float, 2 * getattr(reader, "layers", 0) + 1)
    if chains and isinstance(reader, ChainSpec):
        usage.memory_bytes += reader.stored_size(usage).memory(chains, 0)


def _check_feedback_settings(claims: Claims, machine: Machine) -> None:
    """A noisy backend runs the circuit that these describe, so a job on these terms must accept them."""
    text = claims.array(FEEDBACK_SETTINGS, np.uint8, range(1, MOST_TEXT_BYTES), low=0, high=255).tobytes()
    try:
        settings = VarqiteSettings.model_validate_json(text)
        varqite_cost.estimate(Workload(machine.terms, machine.visible), settings.ansatz, settings.integrator)
    except (ValidationError, SpecError):
        raise damaged("the settings of its circuit do not suit its terms") from None
    if isinstance(own := settings.ansatz, CircuitAnsatz):
        labels = [gate for gate in own.gates if isinstance(gate, str)]
        pairs = [{gate.control, gate.target} for gate in own.gates if not isinstance(gate, str)]
        require(
            len(labels) == len(own.angles)
            and all(len(label) == own.qubits and not label.strip("IXYZ") for label in labels)
            and all(len(pair) == 2 and pair <= set(range(own.qubits)) for pair in pairs),
            "a gate of its circuit is malformed",
        )
