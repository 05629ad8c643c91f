"""OpenStack: Nova's `hostId`, which stands for one host within one project."""

from openstack.config import OpenStackConfig
from openstack.connection import Connection

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS
from scheduler.hosts.redaction import SECRET_NAME, describe, remember_secret
from scheduler.objects.errors import UserError


class OpenStack(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            cloud = OpenStackConfig().get_one(api_timeout=REQUEST_TIMEOUT_SECONDS)
        except Exception as error:  # The SDK lets its YAML parser's errors through, and keystoneauth's.
            raise UserError(f"the OS_* variables or clouds.yaml give no usable cloud: {describe(error)}") from error
        if not cloud.get_requests_verify_args()[0]:
            raise UserError("the OpenStack settings turn off TLS verification: remove that, and pass --ca-bundle")
        if settings.ca_bundle:
            cloud.config["cacert"] = str(settings.ca_bundle)
        for name, value in cloud.auth.items():
            if SECRET_NAME.search(name):
                remember_secret(str(value))
        self._cloud = cloud
        self._connection: Connection | None = None

    def inventory(self) -> Machines:
        # Kept only after a success: the SDK remembers a service that it once failed to discover as missing.
        connection, self._connection = self._connection or Connection(config=self._cloud), None
        machines = [
            Machine(host=server.host_id, names=(server.name or "",), uuid=server.id, ids=(server.id,))
            for server in connection.compute.servers(details=True)
        ]
        self._connection = connection
        return Machines(machines, provider_id=r"openstack://[^/]*/(.+)")
