"""What the fuzz tests share."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=[HealthCheck.too_slow]
)

_ODD_VALUES = (
    *(None, True, 0, -1, 3, 2**31, 2**64, -(2**64), 0.5, 1e308),
    *("", "a", "*", "0", "Gt", "1h", "0s", "a/b/c", "http://[", "\x00\x1b[2J\n", "é" * 300),
    *([], [None], [[]], ["a", "a"], [{}], {}, {"a": None}),
)


def soup(*pieces):
    """Text made of a grammar's own pieces, which gets deeper into a parser than random characters do."""
    return st.lists(st.sampled_from(pieces), max_size=10).map("".join)


def damaged(document):
    """A sound document, with one part of it replaced, left out or given twice."""
    return st.sampled_from(list(_variants(document)))


def _variants(value):
    yield from _ODD_VALUES
    if isinstance(value, dict):
        for key, part in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: variant} for variant in _variants(part))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield [*value, part]
            yield from ([*value[:index], variant, *value[index + 1 :]] for variant in _variants(part))
