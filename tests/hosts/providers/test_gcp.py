"""google-auth against a token endpoint and Compute Engine's instances.aggregatedList."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.exceptions import TransportError

from scheduler.hosts import Match, Node
from tests.hosts.stub import Reply, Stub

PROJECT = "https://www.googleapis.com/compute/v1/projects/shop"


def instance(name, zone="europe-west4-a", **status):
    policies = [f"{PROJECT}/regions/europe-west4/resourcePolicies/spread"]
    return {"name": name, "zone": f"{PROJECT}/zones/{zone}", "resourceStatus": status, "resourcePolicies": policies}


class ComputeStub(Stub):
    def __init__(self):
        self.instances = [
            instance("gpu-1", physicalHostTopology={"cluster": "c", "block": "b", "subblock": "s", "host": "h"}),
            instance("gpu-2", physicalHost="/b/s/h"),
            instance("spread-1", scheduling={"availabilityDomain": 2}),
            instance("spread-2", "europe-west4-b", scheduling={"availabilityDomain": 2}),
            instance("ordinary"),
        ]
        self.token = "first"
        self.unreachable = []

    def answer(self, request):
        if request.path == "/token":
            return Reply({"access_token": self.token, "expires_in": 3600, "token_type": "Bearer"})
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply({"error": {"code": 401, "status": "UNAUTHENTICATED"}}, 401)
        assert request.path == "/compute/v1/projects/shop/aggregated/instances"
        start = int(request.query.get("pageToken", 0))
        page = {"items": {"zones/us-east1-b": {}}, "unreachables": self.unreachable}
        for each in self.instances[start : start + 2]:
            zone = page["items"].setdefault(each["zone"].removeprefix(f"{PROJECT}/"), {"instances": []})
            zone["instances"].append(each)
        if self.instances[start + 2 :]:
            page["nextPageToken"] = str(start + 2)
        return Reply(page if self.instances else {})


@pytest.fixture
def compute(serve, tmp_path):
    stub = serve(ComputeStub())
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "shop", "client_email": "labeller@shop.example"}
    file = tmp_path / "key.json"
    file.write_text(json.dumps({**account, "private_key": key.decode(), "token_uri": f"{stub.url}/token"}))
    stub.environment = {"GCP_PROJECT": "shop", "GCP_SERVER": stub.address, "GOOGLE_APPLICATION_CREDENTIALS": file}
    return stub


def test_hosts_and_availability_domains_are_found_on_every_page(connect, compute):
    inventory = connect("gcp", compute.environment).inventory()
    assert inventory.locate(Node("x", "gce://shop/europe-west4-a/gpu-1")) == Match("h.s.b.europe-west4-a", "providerID")
    assert inventory.locate(Node("gpu-2")) == Match("h.s.b.europe-west4-a", "name")
    assert inventory.locate(Node("spread-1")).host == "spread.europe-west4-a.2"
    assert inventory.locate(Node("spread-2")).host == "spread.europe-west4-b.2"
    assert inventory.locate(Node("ordinary")) == Match(None, "found by name, but its host is not revealed")
    assert inventory.locate(Node("gpu-1", "gce://another/europe-west4-a/gpu-1")).host is None


def test_an_expired_token_is_replaced(connect, compute):
    provider = connect("gcp", compute.environment)
    provider.inventory()
    compute.token = "second"
    assert provider.inventory().locate(Node("gpu-1")).host
    assert compute.count("/token") == 2


def test_an_unreachable_zone_and_an_empty_answer_are_problems(connect, compute):
    provider = connect("gcp", compute.environment)
    compute.unreachable = ["zones/europe-west4-c"]
    assert provider.inventory().problems == ["zones/europe-west4-c is unreachable"]
    compute.instances = []
    assert "empty" in provider.inventory().problems[0]


def test_an_untrusted_server_is_sent_nothing(connect, compute):
    with pytest.raises(TransportError, match="CERTIFICATE_VERIFY_FAILED"):
        connect("gcp", compute.environment, trusting=False).inventory()
    assert compute.requests == []
