"""Getting trials' results, from a subject or from files, under a run's manifest."""
