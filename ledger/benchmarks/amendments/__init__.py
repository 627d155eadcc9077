"""Patches of items, and the fixes that stand for a task."""
