"""The way in to the five learners: running one, and reviving the model that it stored."""

from collections.abc import Callable, Iterator

from qbm_engine.core.events import Event
from qbm_engine.core.protocol import Bundle, Inputs, Remote
from qbm_engine.core.threads import take_over_threads
from qbm_engine.learners.adversarial.gan import Generated, gan
from qbm_engine.learners.adversarial.spec import Gan
from qbm_engine.learners.classifiers.kernel_svm import KernelModel, kernel_svm
from qbm_engine.learners.classifiers.readout import VariationalModel
from qbm_engine.learners.classifiers.spec import KernelSvm, VariationalClassifier
from qbm_engine.learners.classifiers.variational import variational_classifier
from qbm_engine.learners.spec import Learner
from qbm_engine.learners.unsupervised.kmeans import Centers, Clustering
from qbm_engine.learners.unsupervised.pca import Projection, pca
from qbm_engine.learners.unsupervised.spec import Kmeans, Pca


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
