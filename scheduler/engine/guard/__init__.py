"""The binding guard's decisions. Two schedulers can each see room that the other has just given away."""

from scheduler.engine.guard.review import Guard

__all__ = ["Guard"]
