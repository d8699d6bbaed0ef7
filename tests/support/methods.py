"""Methods as a job opens them, for tests of their states."""

from dataclasses import replace

from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.methods.method import method_for
from qbm_engine.methods.registry import Preparation
from qbm_engine.models.machine import Machine


def method(preparation, terms, visible):
    return method_for(parse(adapter_for(Preparation), preparation), terms, visible)


def read_by(preparation, model):
    """A stored model that names another method as its reader."""
    machine, spec = Machine.load(model), parse(adapter_for(Preparation), preparation)
    usage = spec.usage(machine.terms, machine.visible, False).model_dump()
    return replace(model, document=model.document | {"method": preparation, "usage": usage})
