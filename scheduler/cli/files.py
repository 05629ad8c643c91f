"""Writes a command's output file."""

import sys
import tempfile
from pathlib import Path

from scheduler.objects.errors import UserError


def write_file(path: Path, data: bytes) -> None:
    """`-` is standard output. A file is replaced whole or not at all, and only its owner may read it."""
    try:
        if str(path) == "-":
            sys.stdout.buffer.write(data)
        elif path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or a pipe must not be replaced.
        else:
            target = path.resolve()
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder, target.name)
                draft.touch(mode=0o600)
                draft.write_bytes(data)
                draft.replace(target)
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror}") from None
