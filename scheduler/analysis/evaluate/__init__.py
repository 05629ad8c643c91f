"""Replays a workload under several configurations and seeds, and compares what comes of it."""
