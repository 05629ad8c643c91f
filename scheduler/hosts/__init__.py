"""The node labeller and its providers."""
