from pathlib import Path

import pytest

from scheduler.hosts import Node, Settings
from scheduler.hosts.provider import load_provider
from scheduler.objects.errors import UserError


def load(path):
    return load_provider("static", Settings(hosts_file=path))


def test_the_example_file_is_read():
    inventory = load(Path(__file__).parents[3] / "examples/hosts/hosts.yaml").inventory()
    assert [inventory.locate(Node(f"node-{each}")).host for each in "abcd"] == ["esx-1", "esx-1", "esx-2", None]


@pytest.mark.parametrize(
    "content",
    [
        b'{\n\t"010": ["a", "b"]\n}',
        b"\xef\xbb\xbf# racks\r\n010:\r\n  - a\r\n  - B\r\n  -\r\nspare:\r\n",
        b"---\n010: [a]\n---\n---\n010: [a, b]\n",
        "010: [a, b]".encode("utf-16"),
    ],
)
def test_a_file_is_read_as_people_save_it(hosts_file, content):
    hosts_file.path.write_bytes(content)
    inventory = load(hosts_file.path).inventory()
    assert [inventory.locate(Node(name)).host for name in "ab"] == ["010", "010"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("esx-1: [a]\nesx-2: [a]", "a is under both esx-1 and esx-2"),
        ("esx-1: [a]\nesx-1: [b]", "given twice"),
        ("node-a: esx-1", "under 'node-a': write each host with a list"),
        ("[a, b]", "write each host with a list"),
        ("esx-1: [a b]", "'a b' is not a node's name"),
        ("esx-1: [010]", "put it in quotes"),
        ("esx-1: [a", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(hosts_file, content, cause):
    hosts_file.write(content)
    with pytest.raises(UserError, match=cause):
        load(hosts_file.path)


def test_the_file_is_parsed_again_only_when_it_changes(hosts_file):
    hosts_file.write("esx-1: [a]")
    provider = load(hosts_file.path)
    assert provider.inventory() is provider.inventory()
    hosts_file.write("esx-2: [a]")
    assert provider.inventory().locate(Node("a")).host == "esx-2"
