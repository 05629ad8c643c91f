"""Ballast, a Kubernetes secondary scheduler."""
