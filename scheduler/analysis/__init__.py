"""Questions put to the scheduler's own code, on a snapshot of a cluster. Nothing here does I/O."""
