"""Contrasts of models and of runs, with their verdicts and the regression gate."""
