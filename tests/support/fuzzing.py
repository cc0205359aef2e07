"""The settings and strategies for tests on generated input. NUB_TEST_EXAMPLES sets how much."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as some

fuzz = settings(
    max_examples=int(os.environ.get("NUB_TEST_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def texts(*pieces, size=20):
    return some.lists(some.sampled_from(pieces), max_size=size).map("".join)


def json_values(leaves, keys):
    """Mostly of the words that a parser looks for, in places where it does not expect them."""
    odd = [None, True, False, 0, -1, 2**70, 1.5, float("inf"), "", "\0", "\ud800", "é\n"]
    return some.recursive(
        some.sampled_from([*leaves, *odd]),
        lambda inner: some.lists(inner, max_size=3) | objects(keys, inner),
        max_leaves=6,
    )


def objects(keys, values):
    return some.dictionaries(some.sampled_from(keys), values, max_size=4)
