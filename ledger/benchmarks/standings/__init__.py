"""Leaderboards and training curves, with the best and its ties."""
