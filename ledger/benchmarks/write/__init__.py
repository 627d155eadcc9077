"""Recording results: checks, reruns, retries, and files that are read again or overwritten."""
