import asyncio
import time

import pytest

from scheduler.kube.client import connect
from scheduler.kube.errors import NotLeaderError
from scheduler.kube.lease import Lease, LeaseSettings
from tests.faults.proxy import LEASE
from tests.kube.waiting import until

PATIENT = LeaseSettings("ballast", "default", duration=60, renew_deadline=40, retry_period=0.1)
HASTY = LeaseSettings("ballast", "default", duration=3, renew_deadline=2, retry_period=0.1)


@pytest.fixture
async def direct(cluster):
    async with connect(cluster.kubeconfig) as client:
        yield client


def holder(cluster):
    return next((lease["spec"].get("holderIdentity") for lease in cluster.list("Lease", "default")), None)


async def test_of_many_candidates_exactly_one_leads(direct, cluster):
    leases = [Lease(direct, PATIENT) for _ in range(5)]
    tries = {asyncio.create_task(lease.acquire()): lease for lease in leases}
    await asyncio.wait(tries, return_when=asyncio.FIRST_COMPLETED)
    won, waiting = await asyncio.wait(tries, timeout=0.5)
    for task in waiting:
        task.cancel()
    assert [tries[task].identity for task in won] == [holder(cluster)]


async def test_a_release_hands_over_the_pod_version_once_and_raises_the_epoch(direct):
    first, second, third = (Lease(direct, PATIENT) for _ in range(3))
    assert await first.acquire() == ""
    await first.release("1234")
    with pytest.raises(NotLeaderError):
        first.seconds_left()
    assert await second.acquire() == "1234"
    await second.release("")
    assert await third.acquire() == ""
    assert [first.epoch, second.epoch, third.epoch] == [1, 2, 3]


async def test_a_candidate_that_lost_has_no_claim_to_give_up(direct, client, proxy):
    leader, standby = Lease(direct, PATIENT), Lease(client, PATIENT)
    late = proxy.hold("POST")
    taking = asyncio.create_task(standby.acquire())
    await until(lambda: late.hits)
    assert standby.claimed
    await leader.acquire()
    late.end()
    await until(lambda: not standby.claimed)
    assert taking.cancel()
    assert leader.claimed


async def test_a_leader_that_cannot_renew_is_fenced_before_another_leads(client, direct, proxy):
    leader, standby = Lease(client, HASTY), Lease(direct, HASTY)
    await leader.acquire()
    keeping, taking = asyncio.create_task(leader.keep()), asyncio.create_task(standby.acquire())
    await until(lambda: len(proxy.seen("PUT")) > 2)
    proxy.answer(LEASE, 503)
    safe_until = time.monotonic() + leader.seconds_left()
    assert await taking == ""
    assert time.monotonic() >= safe_until
    with pytest.raises(NotLeaderError):
        leader.seconds_left()
    with pytest.raises(NotLeaderError):
        await keeping


async def test_a_leader_outlives_a_lost_reply_and_the_deletion_of_its_lease(client, direct, proxy, cluster):
    leader, standby = Lease(client, PATIENT), Lease(direct, PATIENT)
    await leader.acquire()
    keeping, taking = asyncio.create_task(leader.keep()), asyncio.create_task(standby.acquire())
    proxy.lose_reply("PUT")
    await until(lambda: [exchange.status for exchange in proxy.seen("PUT")].count(200) > 4)
    assert 409 in [exchange.status for exchange in proxy.exchanges]
    cluster.delete("Lease", "ballast")
    assert await until(lambda: holder(cluster)) == leader.identity
    assert keeping.cancel()
    assert taking.cancel()


async def test_a_leader_stops_when_the_lease_is_given_to_another(direct, cluster):
    leader = Lease(direct, PATIENT)
    await leader.acquire()
    cluster.patch("Lease", "ballast", {"spec": {"holderIdentity": "another"}})
    with pytest.raises(NotLeaderError):
        await leader.keep()
    assert holder(cluster) == "another"
