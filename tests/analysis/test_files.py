"""Every reader, given files as people save them, and files that are wrong."""

import json

import pytest
import yaml

from scheduler.analysis import snapshot
from scheduler.sandbox.manifests import deployment, node, pod, scheduler_config
from tests.analysis.asking import as_list, running

OBJECTS = [node("n", 2), running("old", "n", 1), pod("p", 2)]
JSON, YAML = json.dumps(as_list(OBJECTS), indent=4), yaml.safe_dump(as_list(json.loads(json.dumps(OBJECTS))))
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def typed_list(kind):
    items = [
        {"metadata": each["metadata"], "spec": each["spec"], "status": each.get("status")}
        for each in OBJECTS
        if each["kind"] == kind
    ]
    return json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": items})


FORMS = {
    "kubectl's YAML": YAML.encode(),
    "CRLF and a BOM": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell's UTF-16": JSON.encode("utf-16"),
    "JSON with tabs": json.dumps(as_list(OBJECTS), indent="\t").encode("utf-8-sig"),
    "documents, some empty": f"# saved\n---\n---\n{yaml.safe_dump_all(OBJECTS)}---\n# end\n".encode(),
    "one JSON object after another": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "jq's .items": json.dumps(OBJECTS).encode(),
    "the API server's lists": (typed_list("Node") + typed_list("Pod")).encode(),
    "a custom resource called Node": json.dumps(as_list([*OBJECTS, node("x", apiVersion="longhorn.io/v1")])).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_same_answer(ask, command, tmp_path, form):
    (saved := tmp_path / "saved").write_bytes(FORMS[form])
    assert command("explain", "p", "--cluster", saved, "-o", "json").json == ask(OBJECTS, "explain", "p").json


def test_a_cluster_may_come_in_parts_or_on_standard_input(ask, command, file_of):
    expected = ask(OBJECTS, "explain", "p").json
    parts = ["--cluster", file_of(OBJECTS[:1], "nodes.json"), "--cluster", file_of(OBJECTS[1:], "pods.json")]
    assert command("explain", "p", *parts, "-o", "json").json == expected
    assert command("explain", "p", "--cluster=-", "-o", "json", stdin=YAML.encode()).json == expected


@pytest.fixture(params=["--cluster", "-f", "--config"])
def read(request, command, file_of):
    def run(path):
        options = {"--cluster": file_of(OBJECTS), "-f": file_of([deployment("web")], "web.json"), request.param: path}
        return command("plan", *(part for option in options.items() for part in option))

    return run


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(JSON[: len(JSON) // 2], "cut short", id="JSON cut short"),
        pytest.param("[" * 100_000, "nested deeper than the limit of 100", id="deep JSON"),
        pytest.param('{"a":' * 100_000, "nested deeper than the limit of 100", id="deep JSON object"),
        pytest.param("a: " + "[" * 101 + "]" * 101, "nested deeper than the limit of 100", id="deep YAML"),
        pytest.param(BOMB, "aliases expand past the limit of 100,000", id="aliases"),
        pytest.param("kind: Pod\nkind: Node\n", "given twice", id="a repeated key"),
        pytest.param("a: !!python/object/apply:os.getpid ''", "not supported", id="a tag"),
        pytest.param(b"\x1f\x8b\x08\x08\xff\xfe\x03\x01", "not UTF-8", id="compressed"),
        pytest.param("NAME   READY   STATUS\nweb    1/1     Running\n", "", id="kubectl's table"),
        pytest.param("```yaml\nkind: Pod\n```", "Markdown fence", id="copied from a page"),
        pytest.param("kind:\N{NO-BREAK SPACE}Pod\nspec: {}", "no-break spaces", id="a no-break space"),
        pytest.param("spec:\n\treplicas: 1", "not tabs", id="a tab"),
        pytest.param("replicas: 3\n", "", id="Helm values"),
        pytest.param("", "", id="empty"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(read, tmp_path, content, message):
    (bad := tmp_path / "bad.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    refusal = read(bad).refusal
    assert refusal.startswith(f"ballast: {bad}:")
    assert message in refusal


@pytest.mark.parametrize("value", ["*hunter2", "!hunter2", "!!int hunter2", "!!float hunter2", "@hunter2", "'hunter2"])
def test_a_value_that_cannot_be_parsed_is_not_quoted_back(command, value):
    refusal = command("audit", "--cluster=-", stdin=f"kind: Secret\ntoken: {value}".encode()).refusal
    assert "line " in refusal
    assert "hunter2" not in refusal


def test_a_missing_or_oversized_file_is_refused_unread(read, tmp_path):
    vast = tmp_path / "vast.json"
    assert "cannot be read: No such file" in read(vast).refusal
    with vast.open("wb") as sparse:
        sparse.truncate(snapshot.MAX_JSON_BYTES + 1)
    assert "larger than the limit of" in read(vast).refusal


def test_yaml_has_a_lower_limit_and_the_message_points_to_json(command, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_YAML_BYTES", 100)
    assert "kubectl get -o json" in command("audit", "--cluster=-", stdin=YAML.encode()).refusal
    assert command("audit", "--cluster=-", stdin=JSON.encode()).status == 0


@pytest.mark.parametrize("whole", [JSON, YAML], ids=["JSON", "YAML"])
def test_a_dump_that_is_cut_anywhere_is_never_taken_for_a_smaller_cluster(command, whole):
    for length in range(1, len(whole) - 1, len(whole) // 15):
        assert "standard input" in command("audit", "--cluster=-", stdin=whole[:length].encode()).refusal


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("v1", "POD"),
        ("v1", "Node."),
        ("apps/v1", "Deployment. "),
        ("v1", "Deployment"),
        ("extensions/v1beta1", "DaemonSet"),
    ],
)
def test_a_mistyped_kind_is_not_passed_over_as_some_other_kind(ask, api_version, kind):
    assert "Kubernetes has no kind" in ask([*OBJECTS, {"apiVersion": api_version, "kind": kind}], "audit").refusal


def test_an_object_that_cannot_be_read_is_named(ask):
    assert "Node odd cannot be read" in ask([*OBJECTS, node("odd", cpu="many")], "audit").refusal


def test_files_given_in_each_others_place_are_told_apart(command, file_of, tmp_path):
    (config := tmp_path / "config.json").write_text(json.dumps(scheduler_config()))
    assert "It has only KubeSchedulerConfiguration" in command("audit", "--cluster", config).refusal
    dump = file_of(OBJECTS)
    assert "must be KubeSchedulerConfiguration" in command("audit", "--cluster", dump, "--config", dump).refusal
    assert "cannot go with it" in command("audit", "--cluster", dump, "--context", "other").refusal
