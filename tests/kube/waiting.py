import asyncio

from scheduler.sandbox.waiting import wait_for


async def until(condition, what="a condition"):
    """`wait_for`, leaving the event loop free."""
    return await asyncio.to_thread(wait_for, condition, what, 60, 0.01)
