"""Finding the service's address and the user's key."""

import os
from pathlib import Path

from qbm_client.errors import NotConfigured


def discover(url: str | None, key: str | None) -> tuple[str, str]:
    """Take the address and key as given, else from QBM_URL and QBM_KEY, else from the files in QBM_HOME.

    The admin's key from QBM_HOME is used only for the address that the local service wrote there.
    """
    home = Path(os.environ.get("QBM_HOME") or "~/.qbm").expanduser()
    own_url = _line(home / "url")
    url = (url or os.environ.get("QBM_URL") or own_url).strip().rstrip("/")
    if not url:
        raise NotConfigured("Set QBM_URL to the service's address, or start one with `qbm serve`.")
    if not url.lower().startswith(("http://", "https://")):
        raise NotConfigured(f"Expected an address that begins with http:// or https://, got {url!r}.")
    key = key or os.environ.get("QBM_KEY")
    if not key and url == own_url:
        key = os.environ.get("QBM_ADMIN_KEY") or _line(home / "admin.key")
    if not (key := (key or "").strip()):
        raise NotConfigured(f"Set QBM_KEY to your key for {url}.")
    if not (key.isascii() and key.isprintable()):
        raise NotConfigured("The key contains characters other than printable ASCII. Copy it again.")
    return url, key


def _line(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except OSError:  # no service runs on this machine, or another user runs it
        return ""
