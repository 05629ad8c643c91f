"""From a file to everything that the scheduler needs from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from plugins.extenders import ExtendersArgs
from scheduler.engine.config import upstream
from scheduler.engine.config.profiles import build_profile
from scheduler.engine.config.registry import Registry
from scheduler.engine.config.schema import API_VERSION, KIND, LeaderElection, ProfileSettings, Settings
from scheduler.engine.queue import Backoff
from scheduler.framework import Profile
from scheduler.objects.documents import parse_documents, read_documents
from scheduler.objects.errors import UserError
from scheduler.objects.strict import SettingError, convert, quoted
from scheduler.objects.text import printable

MAX_BYTES = 2**20
_OWN_NAME = ProfileSettings().scheduler_name
_POLICY_REPLACEMENT = "https://kubernetes.io/docs/reference/scheduling/config/"


@dataclass(frozen=True, slots=True)
class Configuration:
    profiles: tuple[Profile, ...]
    """Their plugins keep state, so give them to one engine only."""
    leader_election: LeaderElection
    backoff: Backoff
    kubeconfig: Path | None
    notices: tuple[str, ...]
    """A sentence for each setting that is not followed as kube-scheduler would follow it."""


def load_configuration(path: Path | None) -> Configuration:
    """With no file, the defaults."""
    if path is None:
        return configuration_from({"apiVersion": API_VERSION, "kind": KIND})
    try:
        with path.open("rb") as stream:
            documents = read_documents(stream, str(path), MAX_BYTES)
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from None
    return configuration_from(_only(documents, str(path)), str(path))


def parse_configuration(text: str, source: str = "configuration") -> Configuration:
    """`source` names the text in errors."""
    return configuration_from(_only(parse_documents(text.removeprefix("\ufeff"), source), source), source)


def configuration_from(document: Any, source: str = "configuration") -> Configuration:
    """From a document that is already parsed."""
    try:
        _check_kind(document)
        return _build(convert(document, Settings))
    except SettingError as error:
        raise UserError(printable(f"{source}: {error}")) from None


def _only(documents: list[Any], source: str) -> Any:
    if len(documents) != 1:
        raise UserError(f"{source}: expected one {KIND}, and found {len(documents) or 'no'} documents")
    return documents[0]


def _check_kind(document: Any) -> None:
    if not isinstance(document, dict):
        raise SettingError("", f"expected a {KIND}, which is a mapping with apiVersion and kind")
    kind, version = document.get("kind", ""), document.get("apiVersion", "")
    if kind == "Policy" or document.keys() & {"predicates", "priorities", "algorithmSource"}:
        problem = f"the Policy format ended with Kubernetes 1.22. Write a {KIND} with profiles: {_POLICY_REPLACEMENT}"
        raise SettingError("", problem)
    if kind != KIND:
        hint = ": give the file that it holds" if kind == "ConfigMap" else ""
        raise SettingError("kind", f"must be {KIND}, and is {quoted(kind) if kind else 'missing'}{hint}")
    if version != API_VERSION:
        raise SettingError("apiVersion", f"must be {API_VERSION}, and is {quoted(version) if version else 'missing'}")


def _build(settings: Settings) -> Configuration:
    notices = list(_meaningless(settings))
    registry = Registry()
    extenders = _extenders(settings, notices.append)
    served = _served(settings, notices.append)
    profiles = tuple(build_profile(profile, extenders, registry, path, notices.append) for path, profile in served)
    if len({(profile.queue_sort.name, repr(profile.queue_sort.args)) for profile in profiles}) > 1:
        raise SettingError("profiles", "they share one queue, so all need the same queueSort plugin and arguments")
    election = _own_election(settings.leader_election, notices.append)
    kubeconfig = settings.client_connection.kubeconfig
    if kubeconfig == upstream.KUBECONFIG:
        notices.append(f"clientConnection.kubeconfig is ignored: {kubeconfig} holds kube-scheduler's credentials.")
        kubeconfig = ""
    return Configuration(
        profiles,
        election,
        Backoff(settings.pod_initial_backoff_seconds, settings.pod_max_backoff_seconds),
        Path(kubeconfig) if kubeconfig else None,
        tuple(dict.fromkeys(map(printable, notices))),
    )


def _served(settings: Settings, notice: Callable[[str], None]) -> Iterator[tuple[str, ProfileSettings]]:
    """Each profile with its path. A copy of kube-scheduler's file must not set the two racing for every pod."""
    profiles = settings.profiles or (ProfileSettings(),)
    names = [profile.scheduler_name for profile in profiles]
    for index, profile in enumerate(profiles):
        name, path = profile.scheduler_name, f"profiles[{index}]"
        if names.index(name) < index:
            raise SettingError(f"{path}.schedulerName", f"{quoted(name)} is also profiles[{names.index(name)}]'s name")
        if name != upstream.SCHEDULER_NAME:
            yield path, profile
        elif _OWN_NAME in names:
            notice(f"The profile {name} is ignored: its pods are kube-scheduler's.")
        else:
            notice(f"The profile {name} serves pods that ask for {_OWN_NAME}: the others are kube-scheduler's.")
            yield path, replace(profile, scheduler_name=_OWN_NAME)


def _extenders(settings: Settings, notice: Callable[[str], None]) -> ExtendersArgs:
    for extender in settings.extenders:
        if extender.tls.insecure and not extender.tls_config.insecure:
            notice(f"The certificate of extender {extender.name} is not checked: enableHTTPS needs tlsConfig.caFile.")
    try:
        return ExtendersArgs(extenders=settings.extenders)
    except ValueError as error:
        raise SettingError("extenders", str(error)) from None


def _own_election(election: LeaderElection, notice: Callable[[str], None]) -> LeaderElection:
    if election.resource_name not in upstream.LEASES:
        return election
    if election.leader_elect:
        name = election.resource_name
        notice(f"leaderElection names the Lease {name}, and taking it would stop {name}. Ballast uses its own.")
    return replace(election, resource_name="", resource_namespace="")


def _meaningless(settings: Settings) -> Iterator[str]:
    client = settings.client_connection
    percentages = {settings.percentage_of_nodes_to_score, *(p.percentage_of_nodes_to_score for p in settings.profiles)}
    all_nodes, no_profiler = "Ballast weighs every node for every pod", "Ballast serves no Go profiles"
    no_rate_limit = "Ballast leaves rate limits to API Priority and Fairness"
    for name, value, why in (
        ("parallelism", settings.parallelism, "Ballast works on all nodes at once, as arrays"),
        *(("percentageOfNodesToScore", percentage, all_nodes) for percentage in percentages if percentage != 100),
        ("enableProfiling", settings.enable_profiling or None, no_profiler),
        ("enableContentionProfiling", settings.enable_contention_profiling or None, no_profiler),
        ("delayCacheUntilActive", settings.delay_cache_until_active or None, "a standby always keeps its view current"),
        ("clientConnection.qps", client.qps, no_rate_limit),
        ("clientConnection.burst", client.burst, no_rate_limit),
        ("clientConnection.contentType", client.content_type or None, "Ballast speaks JSON"),
        ("clientConnection.acceptContentTypes", client.accept_content_types or None, "Ballast speaks JSON"),
    ):
        if value is not None:
            yield f"{name} is ignored: {why}."
