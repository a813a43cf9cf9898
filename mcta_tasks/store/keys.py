import hashlib
import json
from typing import Any


def key_of(*parts: Any) -> str:
    """A name for whatever is a function of these JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
