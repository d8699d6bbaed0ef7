"""The way in to the five learners: running one, and reviving the model that it stored."""

from collections.abc import Callable, Iterator

from qbm_engine.exchange import Bundle, Event, Inputs, Remote
from qbm_engine.learners.adversarial.gan import Generated, gan
from qbm_engine.learners.classifiers.kernel_svm import KernelModel, kernel_svm
from qbm_engine.learners.classifiers.readout import VariationalModel
from qbm_engine.learners.classifiers.variational import variational_classifier
from qbm_engine.learners.unsupervised.kmeans import Centers, Clustering
from qbm_engine.learners.unsupervised.pca import Projection, pca
from qbm_engine.specs.classifiers import KernelSvm, VariationalClassifier
from qbm_engine.specs.gan import Gan
from qbm_engine.specs.learners import Learner
from qbm_engine.specs.unsupervised import Kmeans, Pca
from qbm_engine.threads import take_over_threads


def learn(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    with take_over_threads():  # most products are small, and a library's threads would slow them severalfold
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
    kinds: dict[str, Callable[[Bundle], object]] = {
        "kernel_svm": KernelModel.load,
        "variational_classifier": VariationalModel.load,
        "kmeans": lambda model: Centers(**model.arrays),
        "pca": lambda model: Projection(**model.arrays),
        "gan": Generated,
    }
    return kinds[stored.document["type"]](stored)
