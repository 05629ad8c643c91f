"""What every answer has in common."""

import msgspec


class Answer(msgspec.Struct, rename="camel"):
    """Base of what the commands print. Its JSON is what `-o json` gives, so programs depend on these names."""
