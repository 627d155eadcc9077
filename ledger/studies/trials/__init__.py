"""Judging a protocol of trials: what became of each, the figures, and the gates."""
