"""Scores from measured load, after the Trimaran plugins of scheduler-plugins."""

from plugins.load_aware.risk_balancing import LoadVariationRiskBalancing
from plugins.load_aware.target_packing import TargetLoadPacking

__all__ = ["LoadVariationRiskBalancing", "TargetLoadPacking"]
