"""The process that asks IBM for one user's devices, so that the API neither loads Qiskit nor hangs on it."""

from collections.abc import Mapping
from typing import cast

from app.child import Parent
from qbm_engine.backends.ibm.account import Account, TransientError
from qbm_engine.core.events import JobError


def main() -> None:
    """Takes credentials, and answers with the devices, or with why there are none."""
    parent = Parent()
    try:
        account = Account(cast(Mapping[str, str], parent.receive()))
        with account.translated_errors():
            parent.send(account.devices())
    except (JobError, TransientError) as error:
        parent.send(str(error))


if __name__ == "__main__":
    main()
