"""Amazon EC2: the dedicated host, or else the placement group's partition. Other instances reveal neither."""

from typing import Any

import boto3
from botocore.config import Config

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS


class Aws(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._region = settings.require("AWS_REGION")
        self._ec2: Any = None

    def inventory(self) -> Machines:
        # Kept only after a success: a client that found no credentials never looks again.
        ec2, self._ec2 = self._ec2 or self._connect(), None
        pages = ec2.get_paginator("describe_instances").paginate(
            Filters=[{"Name": "instance-state-name", "Values": ["pending", "running"]}],
            PaginationConfig={"PageSize": 1000},
        )
        machines = [
            Machine(
                host=_host(instance.get("Placement", {})),
                names=(instance["InstanceId"], instance.get("PrivateDnsName", "")),
                ids=(instance["InstanceId"],),
            )
            for instance in pages.search("Reservations[].Instances[]")
        ]
        self._ec2 = ec2
        return Machines(machines, provider_id=r"(?:aws://.*/)?(i-[0-9a-f]+)")

    def _connect(self) -> Any:
        return boto3.Session(region_name=self._region).client(
            "ec2",
            verify=self.settings.verify if self.settings.ca_bundle else None,  # None leaves AWS_CA_BUNDLE in force.
            config=Config(connect_timeout=10, read_timeout=REQUEST_TIMEOUT_SECONDS, retries={"mode": "standard"}),
        )


def _host(placement: dict[str, Any]) -> str | None:
    if host := placement.get("HostId"):
        return str(host)
    if partition := placement.get("PartitionNumber"):
        # A group numbers its partitions afresh in each zone.
        group = placement.get("GroupId") or placement["GroupName"]
        return f"{group}.{placement['AvailabilityZone']}.{partition}"
    return None
