"""Where new workloads would land, and whether the pods of lost nodes would fit elsewhere."""

from scheduler.analysis.plan.outage import Outage
from scheduler.analysis.plan.planning import Plan, WorkloadPlan, plan

__all__ = ["Outage", "Plan", "WorkloadPlan", "plan"]
