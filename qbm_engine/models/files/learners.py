"""The checks of the other learners' models from a file. Each gives the usage that the arrays imply."""

import numpy as np

from qbm_engine.core.errors import SpecError
from qbm_engine.core.limits import MAX_ENUMERATED_UNITS
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.protocol import Array
from qbm_engine.learners.classifiers.feature_map_spec import FeatureMap, gate_count
from qbm_engine.learners.classifiers.spec import MAX_CLASSES, MAX_GATES
from qbm_engine.learners.distances.cost import swap_test_qubits
from qbm_engine.learners.generated import Generated
from qbm_engine.learners.kernel_svm.job import KernelModel
from qbm_engine.learners.nearest_neighbors.model import Neighbors
from qbm_engine.learners.spec import MAX_QUBITS
from qbm_engine.learners.unsupervised.rows import vector_usage
from qbm_engine.learners.variational_classifier.readout import VariationalModel
from qbm_engine.models.files.archive import damaged
from qbm_engine.models.files.claims import Claims, Size, require
from qbm_engine.models.usage import Usage

ANY = range(1, 2**31)
MOST_LAYERS, MOST_CLUSTERS, MOST_NEIGHBORS, MOST_QUBITS = 1_000, 1_024, 100, 100


def kernel_svm(claims: Claims) -> Usage:
    features, _, classes = _classifier(claims)
    vectors = len(claims.array("support_features", float, ANY, features))
    claims.array("support", np.int32, vectors, low=0, high=2**31 - 1)
    counts = claims.array("counts", np.int32, classes, low=0, high=vectors)
    require(counts.sum() == vectors, "its support vectors are miscounted")
    claims.array("coefficients", float, classes - 1, vectors)
    claims.array("intercepts", float, classes * (classes - 1) // 2)
    claims.array("temperature", float, 1, low=0)
    return KernelModel.load(claims.model).usage()


def variational_classifier(claims: Claims) -> Usage:
    _, qubits, classes = _classifier(claims)
    layer, parities = 3 * qubits - 1, min(classes, 2**qubits) - 1
    claims.array("angles", float, range(2 * qubits, 2 * qubits + MOST_LAYERS * layer + 1, layer))
    claims.array("gains", float, parities, classes - 1)
    claims.array("biases", float, classes - 1)
    return VariationalModel.load(claims.model).usage()


def _classifier(claims: Claims) -> tuple[int, int, int]:
    """The numbers of features, of qubits, and of the classes that had training rows."""
    codec = claims.codec_of_features(classes=True)
    qubits = len(claims.array("offset", float, range(1, MAX_QUBITS + 1)))
    claims.array("matrix", float, features := len(codec.centers), qubits)
    present = claims.array("present", np.intp, range(2, MAX_CLASSES + 1), low=0, high=len(codec.classes) - 1)
    require((np.diff(present) > 0).all(), "its classes do not ascend")
    try:
        feature_map = parse(adapter_for(FeatureMap), claims.document.get("feature_map"))
    except SpecError:
        raise damaged("its feature map is wrong") from None
    fits = gate_count(feature_map, qubits) <= MAX_GATES and min(map(len, feature_map.paulis)) <= qubits
    require(fits, "its feature map does not suit its qubits")
    return features, qubits, len(present)


def kmeans(claims: Claims) -> Usage:
    centers = _vectors(claims, range(1, MOST_CLUSTERS + 1))
    return vector_usage(swap_test_qubits(centers.shape[1]), centers)


def pca(claims: Claims) -> Usage:
    """The qubits that found the components are a matter of record: predicting simulates none."""
    components = _vectors(claims, range(1, len(claims.codec_of_features(classes=False).centers) + 1))
    qubits = Claims(claims.document["usage"], {}).count("qubits", 1, MOST_QUBITS)
    return vector_usage(qubits, components)


def nearest_neighbors(claims: Claims) -> Usage:
    classes, candidates = len(claims.codec_of_features(classes=True).classes), len(_vectors(claims, ANY))
    claims.array("labels", np.intp, candidates, low=0, high=classes - 1)
    claims.count("neighbors", 1, min(candidates, MOST_NEIGHBORS))
    variance = claims.document.get("variance", 0)
    require(
        variance is None or (isinstance(variance, float) and variance > 0), "its variance is not positive"
    )
    return Neighbors.load(claims.model).usage()


def _vectors(claims: Claims, count: Size) -> Array:
    features = len(claims.codec_of_features(classes=False).centers)
    claims.array("units", float, features, low=0)
    return claims.array("vectors", float, count, features)


def generated(claims: Claims) -> Usage:
    """A `gan` or a `factor_graph`."""
    table = claims.array("probabilities", float, range(2, 2**MAX_ENUMERATED_UNITS + 1), low=0, high=1 + 1e-6)
    units, codec = len(table).bit_length() - 1, claims.codec
    require(len(table) == 2**units and abs(table.sum() - 1) < 1e-6, "its probabilities are no distribution")
    require(not codec or (codec.units == units and not codec.has_features), "its codec is of another model")
    claims.array("parameters", float, range(2**31))
    size = len(table)
    if "root" in claims.unchecked:
        size = (root := claims.array("root", None, len(table), ANY)).size
        require(
            np.allclose(np.vecdot(root, root), table, atol=1e-6), "its state contradicts its probabilities"
        )
    return Generated.load(claims.model).usage((size - 1).bit_length())
