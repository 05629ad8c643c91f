from ballast_tenants import TenantIsolation

from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with


def test_a_pod_waits_until_the_other_tenant_has_left():
    world = World(node("a"), pod("red", labels={"tenant": "red"}, node="a"), profile=profile_with(TenantIsolation()))
    world.put(pod("blue", labels={"tenant": "blue"}), pod("red-2", labels={"tenant": "red"}), pod("shared")).run()
    assert world.bound == {"red-2": "a", "shared": "a"}
    assert "1 node(s) ran another tenant's pods" in world.message("blue")

    world.delete("Pod", "red", "red-2").run()
    assert world.bound["blue"] == "a"
