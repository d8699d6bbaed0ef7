"""The way in to the five learners: running one, and reviving the model that it stored."""

from collections.abc import Iterator

from pydantic import TypeAdapter

from qbm_engine.exchange import Bundle, Event, Inputs, Remote
from qbm_engine.learners.adversarial.gan import Generated, gan
from qbm_engine.learners.classifiers.feature_maps import Embedding
from qbm_engine.learners.classifiers.kernel_svm import KernelModel, kernel_svm
from qbm_engine.learners.classifiers.readout import VariationalModel
from qbm_engine.learners.classifiers.variational import variational_classifier
from qbm_engine.learners.unsupervised.kmeans import Centers, Clustering
from qbm_engine.learners.unsupervised.pca import Projection, pca
from qbm_engine.specs.classifiers import KernelSvm, VariationalClassifier
from qbm_engine.specs.feature_maps import FeatureMap
from qbm_engine.specs.gan import Gan
from qbm_engine.specs.learners import Learner
from qbm_engine.specs.unsupervised import Kmeans, Pca


def learn(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    match spec:
        case KernelSvm():
            yield from kernel_svm(spec, inputs, saved, remote)
        case VariationalClassifier():
            yield from variational_classifier(spec, inputs, saved, remote)
        case Kmeans():
            yield from Clustering(spec, inputs, saved, remote).events()
        case Pca():
            yield from pca(spec, inputs, remote)
        case Gan():
            yield from gan(spec, inputs, saved, remote)


def revived(stored: Bundle) -> object:
    document, arrays = stored.document, stored.arrays
    match document["type"]:
        case "kmeans":
            return Centers(**arrays)
        case "pca":
            return Projection(**arrays)
        case "gan":
            return Generated(stored)
    feature_map: FeatureMap = TypeAdapter(FeatureMap).validate_python(document["feature_map"])
    embedding, classes = Embedding(feature_map, arrays["matrix"], arrays["offset"]), len(document["classes"])
    if document["type"] == "kernel_svm":
        return KernelModel.load(embedding, classes, arrays)
    return VariationalModel.load(embedding, classes, document["settings"]["layers"], arrays)
