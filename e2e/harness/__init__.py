"""Drives the `cadastre` binary from outside, as its users do."""
