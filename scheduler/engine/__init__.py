"""Queue and cycle: events in, instructions out."""
