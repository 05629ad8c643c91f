import asyncio
import base64
import json
import ssl
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from scheduler.kube import credentials, exec_plugin
from scheduler.kube.client import connect
from scheduler.kube.errors import NoReplyError, StatusError
from scheduler.objects.errors import UserError
from scheduler.sandbox.certificates import Authority
from scheduler.sandbox.processes import free_port


async def whoami(client):
    body = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return json.loads(body)["status"]["userInfo"]["username"]


async def user_of(kubeconfig=None, context=None):
    async with connect(kubeconfig, context) as client:
        return await whoami(client)


def edited(kubeconfig, **cluster_fields):
    config = json.loads(kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= cluster_fields
    kubeconfig.write_text(json.dumps(config))
    return kubeconfig


def plugin(tmp_path, status):
    """A credential plugin that prints the file `answer`, and adds a line to `runs`."""
    (tmp_path / "answer").write_text(json.dumps({"kind": "ExecCredential", "status": status}))
    script = 'echo "$KUBERNETES_EXEC_INFO" >> "$HERE/runs"; cat "$HERE/answer"'
    stanza = {"command": "sh", "args": ["-c", script], "env": [{"name": "HERE", "value": str(tmp_path)}]}
    return {"exec": stanza | {"apiVersion": "client.authentication.k8s.io/v1", "provideClusterInfo": True}}


def oidc(token):
    return {"auth-provider": {"name": "oidc", "config": {"id-token": token}}}


def id_token(expiry):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": "ada", "exp": expiry}).encode())
    return f"e30.{claims.decode().rstrip('=')}.s3cret"


def runs(tmp_path):
    return [json.loads(line) for line in (tmp_path / "runs").read_text().splitlines()]


@pytest.fixture(autouse=True)
def no_credentials_of_the_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
        monkeypatch.delenv(name, raising=False)


async def test_a_client_certificate_is_used(control_plane):
    assert await user_of(control_plane.user_kubeconfig("ada")) == "ada"


async def test_no_copy_of_a_key_is_left_on_disk(control_plane, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    async with connect(control_plane.user_kubeconfig("ada")) as client:
        await whoami(client)
        assert list(tmp_path.iterdir()) == []


async def test_a_saved_oidc_token_is_used(control_plane):
    assert await user_of(control_plane.kubeconfig_with(oidc(control_plane.admin_token))) == "admin"


async def test_an_oidc_token_that_expires_in_use_is_explained_and_its_successor_picked_up(
    control_plane, ballast_token, monkeypatch, caplog
):
    monkeypatch.setattr(credentials, "LEAST_SECONDS_BETWEEN_REFUSALS", 0)
    token = id_token(expiry=2**32)
    kubeconfig = control_plane.kubeconfig_with(oidc(token))
    async with connect(kubeconfig) as client:
        with monkeypatch.context() as later:
            later.setattr("scheduler.kube.kubeconfig.time", SimpleNamespace(time=lambda: 2**32))
            with pytest.raises(StatusError, match="401"):
                await whoami(client)
        assert "id-token has expired. Run `kubectl auth whoami`" in caplog.text
        assert token not in caplog.text
        kubeconfig.write_text(kubeconfig.read_text().replace(token, ballast_token))  # A JWT that the server accepts.
        assert await whoami(client) == "system:serviceaccount:ballast-system:ballast"


async def test_the_home_directory_is_searched(control_plane, tmp_path):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_bytes(b"\xef\xbb\xbf" + control_plane.kubeconfig.read_bytes() + b"\r\n")
    assert await user_of() == "admin"


async def test_of_several_files_the_first_wins_and_paths_are_relative_to_their_own(
    control_plane, tmp_path, monkeypatch
):
    (tmp_path / "identity.pem").write_bytes(b"".join(control_plane.authority.issue("grace")))
    (tmp_path / "empty").touch()
    (tmp_path / "first").write_text("""
        current-context: mine
        contexts: [{name: mine, context: {cluster: sandbox, user: me, namespace: shop}}]
        users: [{name: me, user: {client-certificate: identity.pem, client-key: identity.pem}}]
    """)
    files = [tmp_path / "missing", tmp_path / "empty", tmp_path / "first", control_plane.kubeconfig]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)))
    async with connect() as client:
        assert (await whoami(client), client.credentials.access.namespace) == ("grace", "shop")
    assert await user_of(context="sandbox") == "admin"


async def test_a_pod_uses_its_service_account(control_plane, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(control_plane.admin_token)
    (tmp_path / "namespace").write_text("home")
    (tmp_path / "ca.crt").write_bytes(control_plane.ca_file.read_bytes())
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(control_plane.port))
    async with connect() as client:
        assert (await whoami(client), client.credentials.access.namespace) == ("admin", "home")


async def test_impersonation_is_not_dropped(control_plane):
    guest = {"as": "guest", "as-uid": "7", "as-user-extra": {"example.com/scope": ["a", "b"]}}
    async with connect(control_plane.kubeconfig_with({"token": control_plane.admin_token, **guest})) as client:
        review = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    user = json.loads(review)["status"]["userInfo"]
    assert (user["username"], user["uid"], user["extra"]) == ("guest", "7", {"example.com/scope": ["a", "b"]})


async def test_a_plugin_is_told_the_clusters_authority_and_its_own_settings(control_plane, tmp_path):
    kubeconfig = control_plane.kubeconfig_with(plugin(tmp_path, {"token": control_plane.admin_token}))
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    as_a_file = {"certificate-authority": str(control_plane.ca_file), "certificate-authority-data": None}
    assert await user_of(edited(kubeconfig, extensions=extensions, **as_a_file)) == "admin"
    told = runs(tmp_path)[0]["spec"]["cluster"]
    assert base64.b64decode(told["certificate-authority-data"]) == control_plane.ca_file.read_bytes()
    assert told["config"] == {"audience": "a"}


async def test_a_token_file_is_read_again_on_a_401(control_plane, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired\n")
    async with connect(control_plane.kubeconfig_with({"tokenFile": str(token)})) as client:
        token.write_text(control_plane.admin_token + "\n")
        assert await asyncio.gather(*(whoami(client) for _ in range(8))) == ["admin"] * 8


async def test_a_rotated_certificate_is_picked_up_without_a_401(control_plane, tmp_path, monkeypatch):
    identity = tmp_path / "identity.pem"
    identity.write_bytes(b"".join(control_plane.authority.issue("before")))
    user = {"client-certificate": str(identity), "client-key": str(identity)}
    async with connect(control_plane.kubeconfig_with(user)) as client, asyncio.timeout(30):
        assert await whoami(client) == "before"
        identity.write_bytes(b"".join(control_plane.authority.issue("after")))
        monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
        while await whoami(client) != "after":
            pass


@pytest.mark.parametrize(("expiry", "runs_again"), [("2999-01-01T00:00:00Z", False), ("2001-01-01T00:00:00Z", True)])
async def test_a_plugin_is_run_again_only_once_its_token_expires(
    control_plane, tmp_path, monkeypatch, expiry, runs_again
):
    monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
    user = plugin(tmp_path, {"token": control_plane.admin_token, "expirationTimestamp": expiry})
    async with connect(control_plane.kubeconfig_with(user)) as client:
        for _ in range(3):
            assert await whoami(client) == "admin"
            await client.credentials.replace(None)  # waits for the reading that the request started
    assert (len(runs(tmp_path)) > 1) == runs_again
    assert runs(tmp_path)[0]["spec"]["cluster"]["server"] == control_plane.url


async def test_a_plugin_is_run_again_on_a_401_and_may_give_a_certificate(control_plane, tmp_path):
    async with connect(control_plane.kubeconfig_with(plugin(tmp_path, {"token": "revoked"}))) as client:
        certificate, key = control_plane.authority.issue("linus")
        plugin(tmp_path, {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()})
        assert await whoami(client) == "linus"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["sh", "-c", "echo please log in >&2; exit 3"], "exited with status 3: please log in"),
        (["sh", "-c", "echo hello"], "did not print an ExecCredential"),
        (["sleep", "60"], "did not answer in time"),
        (["./no-such-plugin"], "cannot be run"),
    ],
)
async def test_a_failing_plugin_is_reported(control_plane, monkeypatch, command, message):
    monkeypatch.setattr(exec_plugin, "DEADLINE_SECONDS", 0.2 if command[0] == "sleep" else 30)
    stanza = {"apiVersion": "client.authentication.k8s.io/v1", "command": command[0], "args": command[1:]}
    with pytest.raises(UserError, match=message):
        await user_of(control_plane.kubeconfig_with({"exec": stanza | {"interactiveMode": "Never"}}))


async def test_the_servers_name_is_checked_against_tls_server_name(control_plane):
    kubeconfig = control_plane.user_kubeconfig("ada")
    assert await user_of(edited(kubeconfig, **{"tls-server-name": "localhost"})) == "ada"
    with pytest.raises(NoReplyError, match="certificate"):
        await user_of(edited(kubeconfig, **{"tls-server-name": "other.invalid"}))


async def test_the_systems_authorities_count_only_if_the_kubeconfig_names_none(control_plane, monkeypatch):
    def trusting(authority):
        data = authority and base64.b64encode(authority).decode()
        return edited(control_plane.user_kubeconfig("ada"), **{"certificate-authority-data": data})

    with pytest.raises(NoReplyError, match="certificate"):
        await user_of(trusting(None))
    monkeypatch.setenv("SSL_CERT_FILE", str(control_plane.ca_file))
    assert await user_of(trusting(None)) == "ada"
    with pytest.raises(NoReplyError, match="certificate"):
        await user_of(trusting(Authority().certificate))


async def test_verification_can_be_turned_off(control_plane):
    skipped = {"certificate-authority-data": None, "insecure-skip-tls-verify": True, "tls-server-name": "other.invalid"}
    assert await user_of(edited(control_plane.user_kubeconfig("ada"), **skipped)) == "ada"


async def test_a_server_on_this_machine_is_not_reached_through_the_environments_proxy(control_plane, monkeypatch):
    for name in ("https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert await user_of(control_plane.kubeconfig) == "admin"


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_proxy_url_is_used(control_plane, scheme):
    tunnels = []
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(control_plane.certificate_file, control_plane.key_file)

    async def pipe(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", control_plane.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(tunnel, "127.0.0.1", ssl=tls if scheme == "https" else None) as proxy:
        url = f"{scheme}://me@work:a b@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        assert await user_of(edited(control_plane.user_kubeconfig("ada"), **{"proxy-url": url})) == "ada"
    assert tunnels == [[b"CONNECT", f"127.0.0.1:{control_plane.port}".encode()]]


async def test_a_wrong_token_is_reported_and_not_shown(control_plane):
    with pytest.raises(StatusError, match="does not accept these credentials") as failure:
        await user_of(control_plane.kubeconfig_with({"token": "s3cret"}))
    assert "s3cret" not in str(failure.value)


def one_context(cluster, user="{token: s3cret}"):
    return f"""
        current-context: c
        contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
        clusters: [{{name: c, cluster: {cluster}}}]
        users: [{{name: u, user: {user}}}]
    """


LOCAL = "server: 'https://127.0.0.1:1'"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "sets no current-context"),
        ("just words", "Expected `object`"),
        ("users: [{name: u, user: {token: s3cret}", "not valid YAML"),
        ("current-context: gone", "no context named 'gone'"),
        (one_context("{}"), "missing required field `server`"),
        (one_context(f"{{{LOCAL}, insecure-skip-tls-verify: 'false'}}"), "Expected `bool`"),
        (one_context(f"{{{LOCAL}, tls-server-name: 'api.test:443'}}"), "not a host name"),
        (one_context("{server: 'ftp://127.0.0.1'}"), "not an http"),
        (one_context(f"{{{LOCAL}, proxy-url: 'socks5://me:s3cret@127.0.0.1:1'}}"), "proxy's address"),
        (one_context(f"{{{LOCAL}, certificate-authority: nowhere.crt}}"), "nowhere.crt"),
        (one_context(f"{{{LOCAL}, certificate-authority-data: {base64.b64encode(b'no').decode()}}}"), "certificates"),
        (one_context(f"{{{LOCAL}}}", '{token: "s3cret\\nHost: x"}'), "line break"),
        (one_context(f"{{{LOCAL}}}", "{auth-provider: {name: gcp, config: {access-token: s3cret}}}"), "exec plugin"),
        (one_context(f"{{{LOCAL}}}", json.dumps(oidc(id_token(expiry=1)))), "expired. Run `kubectl auth whoami`"),
    ],
)
async def test_a_bad_kubeconfig_gets_one_line_with_no_secret_in_it(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(UserError, match=message) as failure:
        await user_of(tmp_path / "config")
    assert "s3cret" not in str(failure.value)
    assert "\n" not in str(failure.value)


async def test_a_token_file_that_is_caught_empty_leaves_the_old_token_in_use(tmp_path):
    (tmp_path / "config").write_text(one_context(f"{{{LOCAL}}}", "{tokenFile: token}"))
    (tmp_path / "token").write_text("good\n")
    found = await credentials.Credentials.find(tmp_path / "config")
    (tmp_path / "token").write_text("")
    await found.replace(found.access)
    assert found.access.headers == (("Authorization", "Bearer good"),)


async def test_having_no_credentials_at_all_is_explained():
    with pytest.raises(UserError, match="pass --kubeconfig"):
        await user_of()


def test_reading_a_kubeconfig_loads_no_generated_models(control_plane):
    program = f"""
import asyncio, pathlib, sys
from scheduler.kube.credentials import Credentials
asyncio.run(Credentials.find(pathlib.Path({str(control_plane.kubeconfig)!r})))
print([name for name in sys.modules if ".models." in name])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(("exempt", "proxy"), [("", "http://127.0.0.1:3128"), ("127.0.5.0/24", None)])
async def test_the_environments_proxy_is_chosen_unless_the_servers_range_is_exempt(
    tmp_path, monkeypatch, exempt, proxy
):
    (tmp_path / "config").write_text(one_context("{server: 'https://127.0.5.1'}"))
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, exempt)
    assert (await credentials.Credentials.find(tmp_path / "config")).access.proxy == proxy
