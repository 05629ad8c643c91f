from scheduler.sandbox.world import World, profile_with

__all__ = ["World", "profile_with"]
