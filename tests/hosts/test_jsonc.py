import json

from hypothesis import given
from hypothesis import strategies as st

from quoth.hooks.hosts import jsonc

texts = st.text('a"\\/*{},é\n', max_size=4)
values = st.recursive(
    st.none() | st.integers(0, 9) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
gaps = st.sampled_from(["", " ", "\n", "\n\t", ' // a "note", }\n', "/* , \n] */"])


@st.composite
def documents(draw):
    value = draw(st.dictionaries(texts, values, max_size=3))
    members = [
        f"{draw(gaps)}{json.dumps(key)}{draw(gaps)}:{draw(gaps)}{json.dumps(held)}{draw(gaps)}"
        for key, held in value.items()
    ]
    return f"{draw(gaps)}{{{','.join(members)}{draw(gaps)}}}{draw(gaps)}", value


@given(documents(), values)
def test_remove_undoes_add_byte_for_byte(document, new):
    text, value = document
    added = jsonc.add(text, ("new",), new)
    assert jsonc.parse(added) == value | {"new": new}
    assert jsonc.remove(added, ("new",)) == text


@given(documents(), values)
def test_any_member_can_be_replaced_or_removed(document, new):
    text, value = document
    for key in value:
        assert jsonc.parse(jsonc.replace(text, (key,), new)) == value | {key: new}
        assert jsonc.parse(jsonc.remove(text, (key,))) == {name: value[name] for name in value if name != key}
