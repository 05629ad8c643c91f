"""The real SDK against the parts of Keystone v3 and Nova v2.1 that listing servers touches."""

import json
from uuid import UUID

import pytest
from keystoneauth1.exceptions import ClientException

from scheduler.hosts import Match, Node
from scheduler.hosts.redaction import redacted
from scheduler.objects.errors import UserError
from tests.hosts.stub import Reply, Stub

pytestmark = pytest.mark.filterwarnings("ignore:Support for InfluxDB")

SECRET = "application-credential-secret"
IDS = [str(UUID(int=number + 1)) for number in range(5)]


class OpenStackStub(Stub):
    def __init__(self):
        self.servers = [{"id": each, "name": f"vm-{n}", "hostId": f"{n:056x}"} for n, each in enumerate(IDS)]
        self.token = "first"
        self.nova_is_up = True

    @property
    def environment(self):
        return {
            "OS_AUTH_URL": f"{self.url}/v3",
            "OS_AUTH_TYPE": "v3applicationcredential",
            "OS_APPLICATION_CREDENTIAL_ID": "labeller",
            "OS_APPLICATION_CREDENTIAL_SECRET": SECRET,
        }

    def answer(self, request):
        if request.path == "/v3/auth/tokens":
            return self._token(json.loads(request.body)["auth"]["identity"]["application_credential"])
        if not self.nova_is_up:
            return Reply({}, 500)
        if request.path.rstrip("/") == "/v2.1":
            links = [{"rel": "self", "href": f"{self.url}/v2.1/"}]
            version = {"id": "v2.1", "status": "CURRENT", "min_version": "2.1", "version": "2.93", "links": links}
            return Reply({"version": version})
        if request.headers["X-Auth-Token"] != self.token:
            return Reply({"error": {"code": 401, "title": "Unauthorized"}}, 401)
        assert request.path == "/v2.1/servers/detail"
        start = IDS.index(request.query["marker"]) + 1 if "marker" in request.query else 0
        page = {"servers": self.servers[start : start + 2]}
        if len(page["servers"]) == 2:
            page["servers_links"] = [{"rel": "next", "href": f"{self.url}{request.path}?marker={IDS[start + 1]}"}]
        return Reply(page)

    def _token(self, credential):
        if credential["secret"] != SECRET:
            return Reply({"error": {"code": 401, "title": "Unauthorized"}}, 401)
        endpoint = {"interface": "public", "region": "one", "region_id": "one", "url": f"{self.url}/v2.1"}
        token = {
            "methods": ["application_credential"],
            "expires_at": "2999-01-01T00:00:00.000000Z",
            "project": {"id": "project"},
            "catalog": [{"type": "compute", "name": "nova", "endpoints": [endpoint]}],
        }
        return Reply({"token": token}, 201, [("X-Subject-Token", self.token)])


@pytest.fixture
def cloud(serve):
    return serve(OpenStackStub())


def test_servers_on_every_page_are_found(connect, cloud):
    inventory = connect("openstack", cloud.environment).inventory()
    assert inventory.locate(Node("x", f"openstack:///{IDS[0]}")) == Match(f"{0:056x}", "providerID")
    assert inventory.locate(Node("x", f"openstack://one/{IDS[1]}")) == Match(f"{1:056x}", "providerID")
    assert inventory.locate(Node("x", "", IDS[3])) == Match(f"{3:056x}", "UUID")
    assert inventory.locate(Node("vm-4")) == Match(f"{4:056x}", "name")
    assert cloud.count("/servers/detail") == 3


def test_a_token_is_kept_until_it_expires_and_then_replaced(connect, cloud):
    provider = connect("openstack", cloud.environment)
    provider.inventory()
    provider.inventory()
    assert cloud.count("/auth/tokens") == 1
    cloud.token, cloud.servers[0]["hostId"] = "second", "moved"
    assert provider.inventory().locate(Node("vm-0")).host == "moved"


def test_a_server_being_built_or_in_an_unreachable_cell_has_no_host(connect, cloud):
    cloud.servers[0]["hostId"] = ""
    cloud.servers[1] = {"id": IDS[1], "status": "UNKNOWN"}
    inventory = connect("openstack", cloud.environment).inventory()
    assert [inventory.locate(Node("x", "", each)).host for each in IDS[:3]] == [None, None, f"{2:056x}"]


def test_an_empty_answer_is_a_problem(connect, cloud):
    cloud.servers = []
    assert connect("openstack", cloud.environment).inventory().problems


def test_it_recovers_from_nova_being_down_at_the_start(connect, cloud):
    provider = connect("openstack", cloud.environment)
    cloud.nova_is_up = False
    with pytest.raises(Exception, match=r"500|version"):
        provider.inventory()
    cloud.nova_is_up = True
    assert provider.inventory().locate(Node("vm-0")).host


def test_a_secret_made_from_a_file_may_end_in_a_newline(connect, cloud):
    environment = {name: value + "\n" for name, value in cloud.environment.items()}
    assert connect("openstack", environment).inventory().locate(Node("vm-0")).host


def test_a_secret_in_clouds_yaml_is_used_and_redacted(connect, cloud, tmp_path):
    auth = {"auth_url": f"{cloud.url}/v3", "application_credential_id": "x", "application_credential_secret": SECRET}
    file = tmp_path / "clouds.yaml"
    file.write_text(json.dumps({"clouds": {"lab": {"auth_type": "v3applicationcredential", "auth": auth}}}))
    provider = connect("openstack", {"OS_CLOUD": "lab", "OS_CLIENT_CONFIG_FILE": file})
    assert provider.inventory().locate(Node("vm-0")).host
    assert redacted(SECRET) == "***"


def test_an_untrusted_server_is_sent_nothing_and_verification_stays_on(connect, cloud):
    with pytest.raises(ClientException, match="CERTIFICATE_VERIFY_FAILED"):
        connect("openstack", cloud.environment, trusting=False).inventory()
    with pytest.raises(UserError, match="TLS verification"):
        connect("openstack", cloud.environment | {"OS_INSECURE": "true"})
    assert cloud.requests == []


def test_missing_settings_are_a_plain_error(connect):
    with pytest.raises(UserError, match="no usable cloud"):
        connect("openstack", {})
