"""Judging an evaluation's plan from benchmark results: which runs count, their tests, and the gates."""
