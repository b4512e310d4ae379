import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_inventory.codec import InvalidRecordError, fit, parse, serialize
from roster_inventory.records.fields import MAX_ITEMS, MAX_TEXT
from roster_inventory.records.install import Install, Launch
from tests.support.fleet import npm

_HOSTILE = st.text(st.characters(exclude_categories=())) | st.just("\0\ud83d" * MAX_TEXT)


@given(_HOSTILE, st.sampled_from([0, 1, MAX_ITEMS + 1]))
def test_whatever_a_file_holds_a_fitted_record_is_accepted(text, count):
    launch = Launch(digest="ab" * 8, args=("x",) * count, env={text: text})
    install = fit(npm("notes", name=text, project=text, launch=launch))
    assert parse(Install, serialize(install)) == install


def test_unknown_fields_are_ignored():
    document = json.loads(serialize(npm("notes"))) | {"from_a_later_release": [1]}
    assert parse(Install, json.dumps(document)) == npm("notes")


@pytest.mark.parametrize("name", ["canary\0", "canary" * MAX_TEXT, ["canary"]])
def test_an_invalid_value_is_placed_but_not_quoted(name):
    with pytest.raises(InvalidRecordError, match=r"^name: ") as caught:
        parse(Install, serialize(npm("notes", name=name)))
    assert "canary" not in str(caught.value)
