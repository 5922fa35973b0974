"""Schemathesis makes valid and invalid requests from the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from deixis.server.label_studio.fetching import LabelStudio

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = 12


@pytest.fixture(scope="module")
def whole(start_server, server, indexed_server):
    """With every route. Its Label Studio is another of our servers, which has no photo to give."""
    return start_server(index=indexed_server.service.index, label_studio=LabelStudio(server.url))


@pytest.fixture(scope="module")
def operations(whole):
    return [each.ok() for each in schemathesis.openapi.from_url(f"{whole.url}/openapi.json").get_all_operations()]


def test_no_request_gets_a_server_error(whole, operations, photos):
    scene_id = whole.upload(photos / "coffee.jpg").rpartition("/")[2]
    answered = set()
    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):

        @seed(0)
        @settings(
            max_examples=EXAMPLES,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
        def check(case):
            if "scene_id" in (case.path_parameters or {}):  # a made-up id would stop at 404
                case.path_parameters["scene_id"] = scene_id
            if case.call_and_validate(checks=CHECKS).status_code < 300:
                answered.add(case.path)

        check()
    assert answered >= {"/api/scenes/{scene_id}/group", "/api/scenes/{scene_id}/picture", "/setup"}


def test_full_replies_match_the_document(whole, operations, photos):
    scene_id = whole.upload(photos / "coffee.jpg").rpartition("/")[2]
    bodies = {
        "find": {"text": "the cup", "closest": True, "explain": True, "masks": True},
        "same": {"first": "a cup", "second": "a zebra"},
        "group": {"texts": ["a cup", "a zebra"]},
        "search": {"text": "a cup", "links": True},
        "like_scene": {"links": True},
    }
    named = {operation.definition.raw["operationId"]: operation for operation in operations}
    for name, body in bodies.items():
        case = named[name].Case(path_parameters={"scene_id": scene_id}, body=body, media_type="application/json")
        response = case.call_and_validate(checks=CHECKS)
        assert response.status_code == 200
        assert response.json()
