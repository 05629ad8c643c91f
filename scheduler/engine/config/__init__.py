"""A KubeSchedulerConfiguration, read into profiles of plugins."""

from scheduler.engine.config.loading import Configuration, configuration_from, load_configuration, parse_configuration
from scheduler.engine.config.schema import LeaderElection

__all__ = ["Configuration", "LeaderElection", "configuration_from", "load_configuration", "parse_configuration"]
