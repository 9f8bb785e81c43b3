"""Requests made from the API's own description, valid and not, get the answers that it promises."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import positive_data_acceptance

from quoth.web.api.routes import OPERATIONS

MODES = (schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE)


@pytest.fixture
def schema(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return schemathesis.openapi.from_url(f"{site.url}/api/v1/openapi.json")


def test_the_description_is_valid_openapi(schema):
    schema.validate()
    assert len(schema) == len(OPERATIONS)


@pytest.mark.slow
def test_the_api_keeps_to_its_description(schema, site, memory):
    token = memory.tokens.create("bot")[1]
    # So that generated requests also meet something: the simplest id and key are "0".
    site.api(token, "record", conversation=0, id=0, author_id=0, text="0", attachments=[{"name": "0"}])
    site.api(token, "profile/add", key="0", value="0", category="content")
    statuses = set()

    @settings(max_examples=12, phases=[Phase.generate])
    @given(data=st.data())
    def check(cases, is_valid, data):
        case = data.draw(cases)
        response = case.call(headers={"Authorization": f"Bearer {token}"})
        # The library may refuse what has the right shape, such as a blank id. The models may not.
        case.validate_response(response, excluded_checks=[positive_data_acceptance])
        assert not (is_valid and "openapi.json" in response.text), response.text
        statuses.add(response.status_code)

    for operation in OPERATIONS:
        for mode in MODES:
            check(schema[f"/api/v1{operation.path}"]["POST"].as_strategy(mode), mode is MODES[0])
    assert {200, 400, 404} <= statuses
