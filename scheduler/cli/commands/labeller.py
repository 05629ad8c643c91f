"""`ballast labeller`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from scheduler.objects.errors import UserError

PROVIDERS = "vsphere, proxmox, openstack, kubevirt, libvirt, aws, gcp, label, static, or another package's."
LAST_PORT = 65535
LOGOUT_SECONDS = 5


def command(
    provider: Annotated[str, Option(metavar="NAME", help=PROVIDERS)],
    kubeconfig: Annotated[Path | None, Option(metavar="FILE", help="By default, as kubectl finds it.")] = None,
    context: Annotated[str | None, Option(metavar="NAME", help="The kubeconfig's context to use.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print each node's host, and write nothing.")] = False,
    hosts_file: Annotated[Path | None, Option(metavar="FILE", help="For static: each host's nodes.")] = None,
    source_label: Annotated[str | None, Option(metavar="KEY", help="For label: the label to copy.")] = None,
    ca_bundle: Annotated[Path | None, Option(metavar="FILE", help="The provider's authorities, in PEM.")] = None,
    label: Annotated[
        str | None, Option(metavar="KEY", help="The label to keep.  [default: ballast/physical-host]")
    ] = None,
    interval: Annotated[float | None, Option(metavar="SECONDS", help="Between rounds.  [default: 30]")] = None,
    listen_address: Annotated[str, Option(metavar="IP", help="For metrics and the webhook.")] = "127.0.0.1",
    metrics_port: Annotated[int, Option(min=0, max=LAST_PORT, metavar="PORT", help="Serve metrics and probes.")] = 0,
    webhook_port: Annotated[int, Option(min=0, max=LAST_PORT, metavar="PORT", help="Serve the webhook.")] = 0,
    webhook_cert_dir: Annotated[Path | None, Option(metavar="DIR", help="Holds tls.crt and tls.key.")] = None,
    webhook_configuration: Annotated[
        str | None, Option(metavar="NAME", help="Make a certificate, and put it in this MutatingWebhookConfiguration.")
    ] = None,
) -> None:
    """Keep a label on every Node that names its physical host."""
    import socket
    from concurrent.futures import wait

    from scheduler.hosts.options import Options
    from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS, Settings, load_provider
    from scheduler.hosts.redaction import start_redacted_logging
    from scheduler.hosts.threads import in_background
    from scheduler.objects.node import HOST_LABEL

    label = HOST_LABEL if label is None else label
    if source_label == label:
        raise UserError(f"--source-label must be another tool's label, not {label} itself")
    start_redacted_logging()
    # Some SDK calls take no timeout, such as pyVmomi's first.
    socket.setdefaulttimeout(REQUEST_TIMEOUT_SECONDS)
    source = load_provider(provider, Settings(ca_bundle=ca_bundle, hosts_file=hosts_file, source_label=source_label))
    options = Options(
        kubeconfig=kubeconfig,
        context=context,
        label=label,
        interval=source.interval if interval is None else interval,
        listen_address=listen_address,
        metrics_port=metrics_port,
        webhook_port=webhook_port,
        webhook_cert_dir=webhook_cert_dir,
        webhook_configuration=webhook_configuration,
    )
    try:
        if dry_run:
            from scheduler.hosts.dry_run import print_plan

            print_plan(source, options)
            return
        try:
            from scheduler.hosts.process import run_labeller
        except ModuleNotFoundError as error:
            raise UserError(f'the labeller needs its extra ({error}): pip install ".[labeller]"') from error
        run_labeller(source, options)
    finally:
        wait([in_background(source.close)], timeout=LOGOUT_SECONDS)
