"""Kubernetes objects as typed, trimmed, immutable structs."""
