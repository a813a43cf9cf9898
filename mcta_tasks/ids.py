"""An id is the same text wherever it comes in: a log, a setting, a command or a request."""

import re
import unicodedata

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufeff]+")


def clean_id(text: str) -> str:
    return unicodedata.normalize("NFC", CONTROLS.sub(" ", text).strip())
