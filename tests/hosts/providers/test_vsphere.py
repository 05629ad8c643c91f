"""pyVmomi against a SOAP stub, for what govmomi's simulator cannot do: paging, and sessions that expire."""

import re
from uuid import UUID

import pytest

from scheduler.hosts import Match, Node
from scheduler.objects.errors import UserError
from tests.hosts.stub import Reply, Stub

VERSIONS = '<namespaces version="1.0"><namespace><name>urn:vim25</name><version>6.7</version></namespace></namespaces>'
ENVELOPE = """<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"
    xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
    <soap:Body>{}</soap:Body></soap:Envelope>"""
CONTENT = """<rootFolder type="Folder">root</rootFolder>
    <propertyCollector type="PropertyCollector">collector</propertyCollector>
    <viewManager type="ViewManager">views</viewManager>
    <sessionManager type="SessionManager">sessions</sessionManager>"""


def uuid_of(number):
    return str(UUID(int=number))


def entry(name, value, kind='"xsd:string"'):
    return f"<propSet><name>{name}</name><val xsi:type={kind}>{value}</val></propSet>"


def machine(number, name, host, power="poweredOn", uuid=None):
    return "".join(
        (
            f'<objects><obj type="VirtualMachine">vm-{number}</obj>',
            entry("name", name),
            entry("config.uuid", uuid or uuid_of(number)),
            entry("runtime.host", f"host-{host}", '"ManagedObjectReference" type="HostSystem"'),
            entry("runtime.powerState", power, '"VirtualMachinePowerState"'),
            "</objects>",
        )
    )


def host(number):
    return f'<objects><obj type="HostSystem">host-{number}</obj>{entry("name", f"esx-{number}")}</objects>'


class VCenterStub(Stub):
    def __init__(self, *objects):
        self.objects = objects
        self.session = None
        self.calls = []

    def answer(self, request):
        if request.method == "GET":
            return Reply(VERSIONS)
        call = re.search(r"Body><(\w+)", request.body)[1]
        self.calls.append(call)
        if call == "RetrieveServiceContent":
            return _result(call, f"<returnval>{CONTENT}</returnval>")
        if call == "Login":
            if ">open sesame</password>" not in request.body:
                return _fault("InvalidLogin", "Cannot complete login due to an incorrect user name or password.")
            self.session = f'vmware_soap_session="{len(self.calls)}"'
            reply = _result(call, "<returnval><key>session</key></returnval>")
            return reply._replace(headers=[("Set-Cookie", self.session)])
        if request.headers["Cookie"] != self.session:
            return _fault("NotAuthenticated", "The session is not authenticated.")
        if call == "CreateContainerView":
            return _result(call, '<returnval type="ContainerView">view</returnval>')
        return _result(call, self._page(request.body) if call.endswith("PropertiesEx") else "")

    def _page(self, body):
        start = int(token[1]) if (token := re.search(r">(\d+)</token>", body)) else 0
        more = f"<token>{start + 2}</token>" if self.objects[start + 2 :] else ""
        return f"<returnval>{more}{''.join(self.objects[start : start + 2])}</returnval>" if self.objects else ""


def _result(call, content):
    return Reply(ENVELOPE.format(f'<{call}Response xmlns="urn:vim25">{content}</{call}Response>'))


def _fault(kind, message):
    detail = f'<detail><{kind}Fault xmlns="urn:vim25" xsi:type="{kind}"/></detail>'
    fault = f"<faultcode>ServerFaultCode</faultcode><faultstring>{message}</faultstring>{detail}"
    return Reply(ENVELOPE.format(f"<soap:Fault>{fault}</soap:Fault>"), 500)


def environment(*vcenters, password="open sesame"):
    servers = ",".join(each.address for each in vcenters)
    return {"VSPHERE_SERVER": servers, "VSPHERE_USERNAME": "reader", "VSPHERE_PASSWORD": password}


@pytest.fixture
def vcenter(serve):
    replica = machine(3, "web_replica", 2, "poweredOff", uuid_of(1))
    return serve(VCenterStub(machine(1, "web", 1), machine(2, "db", 2), replica, host(1), host(2)))


def test_every_page_is_read_and_a_standby_replica_is_passed_over(connect, vcenter):
    inventory = connect("vsphere", environment(vcenter)).inventory()
    assert inventory.locate(Node("x", f"vsphere://{uuid_of(1)}")) == Match("esx-1", "providerID")
    assert inventory.locate(Node("db")) == Match("esx-2", "name")
    assert vcenter.calls[-3:] == ["ContinueRetrievePropertiesEx", "ContinueRetrievePropertiesEx", "DestroyView"]


def test_one_session_serves_until_it_expires_and_is_ended_on_close(connect, vcenter):
    provider = connect("vsphere", environment(vcenter))
    provider.inventory()
    provider.inventory()
    assert vcenter.calls.count("Login") == 1
    vcenter.session = "expired"
    assert provider.inventory().locate(Node("db")).host == "esx-2"
    assert vcenter.calls.count("Login") == 2
    provider.close()
    assert vcenter.calls[-1] == "Logout"


def test_hosts_of_one_name_in_two_vcenters_stay_apart(connect, serve, vcenter):
    second = serve(VCenterStub(machine(7, "cache", 1), host(1)))
    inventory = connect("vsphere", environment(vcenter, second)).inventory()
    found = [inventory.locate(Node(name)).host for name in ("web", "cache")]
    assert found == [f"esx-1@{vcenter.address}", f"esx-1@{second.address}"]


def test_an_empty_answer_is_a_problem(connect, serve):
    assert connect("vsphere", environment(serve(VCenterStub()))).inventory().problems


def test_a_wrong_password_is_not_tried_every_round(connect, vcenter):
    provider = connect("vsphere", environment(vcenter, password="wrong"))
    for _ in range(3):
        with pytest.raises(UserError, match="incorrect user name"):
            provider.inventory()
    assert vcenter.calls.count("Login") == 1


def test_an_untrusted_server_is_sent_nothing(connect, vcenter):
    with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
        connect("vsphere", environment(vcenter), trusting=False).inventory()
    assert vcenter.requests == []
