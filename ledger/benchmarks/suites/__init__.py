"""Suites: declaring one, and its aggregate."""
