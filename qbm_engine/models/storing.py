"""What every stored model has, whatever its type."""

from collections.abc import Mapping

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.data.codec import Codec
from qbm_engine.models.usage import Usage

FORMAT = 1


def stored(kind: str, codec: Codec | None, usage: Usage, own: Json, arrays: Mapping[str, Array]) -> Bundle:
    shared = {"codec": codec and codec.model_dump(mode="json"), "usage": usage.model_dump()}
    return Bundle({"type": kind, "format": FORMAT, **own, **shared}, arrays)
