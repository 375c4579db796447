"""Drives the `cadastre` binary from outside, as its users do."""

import pytest

# So that a failed comparison in these modules shows both sides, as in a test.
pytest.register_assert_rewrite("harness.pagila")
