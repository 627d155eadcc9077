"""Contamination: scanning training corpora for items, and what the scans say."""
