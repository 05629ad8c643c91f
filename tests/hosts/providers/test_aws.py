"""boto3 against moto, and against a stub for the partitions that moto lacks."""

from urllib.parse import parse_qs

import boto3
import pytest
from botocore.exceptions import SSLError
from moto import mock_aws

from scheduler.hosts import Match, Node
from tests.hosts.stub import Reply, Stub

ENVIRONMENT = {
    "AWS_REGION": "eu-west-1",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_MAX_ATTEMPTS": "1",
    "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
}


def test_a_dedicated_host_is_found_and_an_ordinary_instance_stays_unknown(connect):
    provider = connect("aws", ENVIRONMENT)
    with mock_aws():
        assert provider.inventory().problems
        ec2 = boto3.client("ec2", "eu-west-1")
        (host,) = ec2.allocate_hosts(AvailabilityZone="eu-west-1a", InstanceType="m5.large", Quantity=1)["HostIds"]
        dedicated, ordinary, ended = (
            ec2.run_instances(ImageId="ami-12345678", MinCount=1, MaxCount=1, Placement=placement)["Instances"][0]
            for placement in ({"HostId": host}, {}, {"HostId": host})
        )
        ec2.terminate_instances(InstanceIds=[ended["InstanceId"]])
        inventory = provider.inventory()
    for form in ("aws:///eu-west-1a/", "aws:////", ""):
        assert inventory.locate(Node("x", form + dedicated["InstanceId"])) == Match(host, "providerID")
    assert inventory.locate(Node(dedicated["PrivateDnsName"])) == Match(host, "name")
    assert inventory.locate(Node("x", ordinary["InstanceId"])).how.endswith("its host is not revealed")
    assert inventory.locate(Node("x", ended["InstanceId"])).host is None
    assert inventory.locate(Node("x", "aws:///eu-west-1a/0123abcd/fargate-ip-10-0-0-1")).host is None


class Ec2Stub(Stub):
    """Two pages, each with an instance in partition 1 of one group, in different zones."""

    def answer(self, request):
        zone = parse_qs(request.body).get("NextToken", ["a"])[0]
        return Reply(f"""<DescribeInstancesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">
            <reservationSet><item><instancesSet><item>
              <instanceId>i-0{zone}</instanceId>
              <placement>
                <availabilityZone>eu-west-1{zone}</availabilityZone>
                <groupName>kafka</groupName><groupId>pg-01</groupId><partitionNumber>1</partitionNumber>
              </placement>
            </item></instancesSet></item></reservationSet>
            {"<nextToken>b</nextToken>" if zone == "a" else ""}
            </DescribeInstancesResponse>""")


def test_partitions_are_told_apart_by_zone_on_every_page(connect, serve):
    inventory = connect("aws", ENVIRONMENT | {"AWS_ENDPOINT_URL": serve(Ec2Stub()).url}).inventory()
    assert [inventory.locate(Node(each)).host for each in ("i-0a", "i-0b")] == [
        "pg-01.eu-west-1a.1",
        "pg-01.eu-west-1b.1",
    ]


def test_an_untrusted_server_is_sent_nothing(connect, serve):
    ec2 = serve(Ec2Stub())
    with pytest.raises(SSLError):
        connect("aws", ENVIRONMENT | {"AWS_ENDPOINT_URL": ec2.url}, trusting=False).inventory()
    assert ec2.requests == []
