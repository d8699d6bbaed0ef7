import threading

from app.api import service


def test_a_chore_goes_on_after_an_unexpected_exception(monkeypatch):
    monkeypatch.setattr(service, "RETRY_SECONDS", 0)
    faults, recovered = [KeyError()], threading.Event()

    def chore():
        if faults:
            raise faults.pop()
        recovered.set()
        threading.Event().wait()

    service._repeat(chore, 0)
    assert recovered.wait(5)
