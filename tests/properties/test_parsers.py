"""Fuzzes the parsers that Ballast has of its own. The real API server judges quantities and labels."""

import contextlib
import io
import json
import re

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scheduler.objects.decoding import decoder
from scheduler.objects.documents import read_documents
from scheduler.objects.duration import Duration
from scheduler.objects.errors import UserError
from scheduler.objects.quantity import MAX_AMOUNT, amount, format_amount, nanos
from scheduler.objects.selectors import LabelSelector, is_label_key, is_label_value, parse_int64
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import manifest, node
from scheduler.service.listening import parse_address
from tests.properties.fuzzing import seeded, soup
from tests.support.plain_rules import selects

_SUFFIXES = ("", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E-4", "e+12")
_numbers = st.from_regex(r"\+?[0-9]{0,12}(\.[0-9]{0,12})?", fullmatch=True)
quantities = st.builds(str.__add__, _numbers, st.sampled_from(_SUFFIXES)) | st.text("019.+-eEKkMim _", max_size=5)
_words = st.sampled_from(("a", "b", ""))
_labels = st.dictionaries(st.sampled_from("xyz"), _words)
_requirements = st.fixed_dictionaries(
    {
        "key": st.sampled_from("xyz"),
        "operator": st.sampled_from(("In", "NotIn", "Exists", "DoesNotExist")),
        "values": st.lists(_words, max_size=2),
    }
)
selectors = st.fixed_dictionaries({}, optional={"matchLabels": _labels, "matchExpressions": st.lists(_requirements)})
values = st.recursive(
    st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
_yaml_soup = soup(
    *"a1~\n\t|'\"\\[]{}=\ufeff\x00",
    *("0x", "0o9", "1_:1", ": ", "- ", "  ", "\r\n", "---\n", "# ", "? "),
    *(", ", "&x ", "*x ", "<<: ", "%YAML 1.1\n", "2024-13-45", ".inf"),
)
_tagged = st.builds(
    "a: !!{} {}".format,
    st.sampled_from(("int", "float", "bool", "binary", "set", "omap", "pairs", "map", "seq", "str", "timestamp", "x")),
    st.sampled_from(("", "a", "1", "[a]", "{a: 1}", "[{a: 1}]")),
)


def _dry_run(cluster, plural, wanted):
    """The object as the API server would store it, or None if it refuses."""
    try:
        return cluster.request("POST", f"/api/v1/{plural}", wanted, dryRun="All")
    except ApiError as error:
        if error.status not in (400, 422):
            raise
        return None


def test_a_quantity_means_what_the_api_server_takes_it_to_mean(cluster):
    @seeded
    @given(quantities)
    @example("0.1n")
    @example("1.0001Ki")
    def check(text):
        stored = _dry_run(cluster, "nodes", node("a", cpu=text, memory=text))
        if not re.match(r"\s*[+-]?\.?[0-9]", text):
            # The API server takes "Gi" or "." for zero. In a file that is a slip, so Ballast says so.
            assert stored is None or amount("cpu", stored["status"]["allocatable"]["cpu"]) == 0
            with pytest.raises(ValueError, match="not a quantity"):
                nanos(text)
        elif stored is not None:
            for resource in ("cpu", "memory"):
                assert amount(resource, text) == amount(resource, stored["status"]["allocatable"][resource])
        else:
            with contextlib.suppress(ValueError):
                assert nanos(text) < 0, "only a negative quantity is well formed and yet refused"

    check()


def test_labels_are_well_formed_when_the_api_server_accepts_them(cluster):
    def accepted(labels):
        return (
            _dry_run(cluster, "namespaces", manifest("v1", "Namespace", "a", metadata={"labels": labels})) is not None
        )

    @settings(seeded, max_examples=150)
    @given(st.lists(st.sampled_from([*"aaZ0-_./\né", "a" * 62, "b." * 125]), max_size=6).map("".join))
    @example("a..b/c")
    @example("a.-b/c")
    def check(text):
        assert (is_label_key(text), is_label_value(text)) == (accepted({text: ""}), accepted({"a": text}))

    check()


@seeded
@given(st.text() | st.floats() | st.integers() | st.from_regex(r"[0-9]{1,3}[eE][+-]?[0-9]{1,30}", fullmatch=True))
def test_anything_is_an_amount_in_range_or_a_value_error(quantity):
    with contextlib.suppress(ValueError):
        assert 0 <= amount("cpu", quantity) <= MAX_AMOUNT


@seeded
@given(st.sampled_from(("cpu", "memory", "example.com/widget")), st.integers(0, MAX_AMOUNT), st.integers(0, 50))
def test_a_formatted_amount_reads_back_the_same(resource, units, round_bits):
    units = units >> round_bits << round_bits
    assert amount(resource, format_amount(resource, units)) == units


@seeded
@given(st.integers(-(2**64), 2**64), st.sampled_from(("{}", "{:+}", " {}", "{}\n", "{}_0", "{}٣")))
def test_integers_are_read_as_go_reads_them(number, form):
    readable = form in ("{}", "{:+}") and -(2**63) <= number < 2**63
    assert parse_int64(form.format(number)) == (number if readable else None)


@seeded
@given(st.integers(0, 999), st.integers(0, 59), st.integers(0, 59_999))
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, millis):
    seconds = pytest.approx(3600 * hours + 60 * minutes + millis / 1000)
    assert Duration.parse(f"{hours}h{minutes}m{millis / 1000}s") == seconds
    assert Duration.parse(f"{millis}ms{60 * hours + minutes}m") == seconds


@seeded
@given(soup(*"019.+-hmsunµe \n٣", "9" * 19, "inf"))
def test_anything_is_a_finite_duration_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert 0 <= Duration.parse(text) < float("inf")


@seeded
@given(soup(*":[]a.-+ 0²٣", "::1", "80", "65535", "65536"))
def test_anything_is_an_address_with_a_port_in_range_or_a_user_error(text):
    with contextlib.suppress(UserError):
        host, port = parse_address(text)
        assert host in text
        assert 0 < port < 2**16


@seeded
@given(selectors, _labels)
def test_a_selector_matches_as_the_plain_rules_say(selector, labels):
    assert decoder(LabelSelector)(json.dumps(selector).encode()).matches(labels) == selects(selector, labels)


@seeded
@given(
    st.dictionaries(st.text(), values, max_size=3),
    st.sampled_from((json.dumps, yaml.safe_dump)),
    st.sampled_from(("utf-8", "utf-8-sig", "utf-16")),
    st.sampled_from(("\n", "\r\n")),
)
def test_a_document_reads_back_the_same_however_it_was_saved(document, dump, encoding, newline):
    saved = dump(document, indent=2).replace("\n", newline).encode(encoding)
    assert read_documents(io.BytesIO(saved), "file") == [document]


@settings(seeded, max_examples=2000)
@given(st.binary(max_size=20) | _yaml_soup.map(str.encode) | _tagged.map(str.encode))
def test_any_bytes_give_plain_values_or_an_error_that_names_the_file(data):
    try:
        outcome = json.dumps(read_documents(io.BytesIO(data), "file"))
    except UserError as error:
        outcome = str(error)
    assert outcome.startswith(("[", "file:"))
