"""Starting a process quickly. `python -m app.startup MODULE ARGUMENTS` runs a module as a program.

Libraries make many objects as they load, and free none of them. Scanning those for garbage would take a
fifth of a process's start, so the garbage collector is held back until the process has loaded.
"""

import gc
import runpy
import sys

USUAL_THRESHOLD, LOADING_THRESHOLD = 700, 600_000
"""The number of new objects after which garbage is collected."""


def begin_loading() -> None:
    gc.set_threshold(LOADING_THRESHOLD)


def end_loading() -> None:
    """Collect garbage as usual from now on, but never scan the objects that exist so far."""
    gc.freeze()
    gc.set_threshold(USUAL_THRESHOLD)


if __name__ == "__main__":
    begin_loading()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
