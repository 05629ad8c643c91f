"""Why a pod is pending and what would place it, or how its node compares with the others."""

from scheduler.analysis.explain.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
