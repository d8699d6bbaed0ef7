"""Large files pass from the engine to its slot in parts, so that the worker never holds one in memory."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from app.child import Parent
from app.errors import StorageFull
from app.store.updates import JobUpdate
from worker.protocol import FilePart

PART_BYTES = 2 * 2**20


def send_large_files(parent: Parent, job_update: JobUpdate) -> JobUpdate:
    """Send an update's large files ahead, and return the rest of it."""
    small = {}
    for name, content in job_update.files.items():
        if len(content) <= PART_BYTES:
            small[name] = content
            continue
        for start in range(0, len(content), PART_BYTES):
            parent.send(FilePart(name, content[start : start + PART_BYTES]))
    return replace(job_update, files=small)


class Spool:
    """The slot's temporary files, which hold those parts until their update arrives."""

    def __init__(self) -> None:
        self.files: dict[str, BinaryIO] = {}

    def add(self, part: FilePart) -> None:
        try:
            if part.name not in self.files:
                self.files[part.name] = tempfile.TemporaryFile()  # noqa: SIM115  (`clear` closes it)
            self.files[part.name].write(part.data)
            self.files[part.name].flush()
        except OSError as error:
            raise StorageFull from error

    def clear(self) -> None:
        while self.files:
            with suppress(OSError):  # on a full disk, closing fails to write what `add` could not
                self.files.popitem()[1].close()
