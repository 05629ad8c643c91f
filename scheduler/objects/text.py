"""Other people's text, made safe to show."""

MAX_NOTE_BYTES = 1024
"""The most that the API server takes in an Event."""


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot steer a terminal or forge a log line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def clipped(text: str, max_bytes: int) -> str:
    """Cut text to a size in UTF-8, marking the cut."""
    encoded = text.encode(errors="replace")
    return text if len(encoded) <= max_bytes else encoded[: max_bytes - 4].decode(errors="ignore") + " ..."
