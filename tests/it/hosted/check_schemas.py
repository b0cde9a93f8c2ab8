"""Checks the output of `agents tools` against the providers' own libraries and documented limits.

It reads FORMAT.json for each format in the current folder, and prints how many functions each has.
"""

import json
import re
import warnings
from pathlib import Path
from typing import Any

import botocore.session
import jsonschema
from botocore.model import Shape
from botocore.validate import validate_parameters
from google.genai import types

MAX_ACTIONS, MAX_ACTION_PARAMETERS = 11, 5
MAX_FUNCTIONS = 128


def load(name: str) -> Any:
    return json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))


def check_constraints(shape: Shape, value: Any) -> None:
    """Botocore's validator leaves patterns, choices and upper limits to the service."""
    facts = shape.metadata
    if shape.type_name in ("string", "list", "map"):
        assert len(value) <= facts.get("max", len(value)), (shape.name, value)
    if shape.type_name == "string":
        assert re.fullmatch(facts.get("pattern", "(?s).*"), value), (shape.name, value)
        assert value in facts.get("enum", [value]), (shape.name, value)
    elif shape.type_name == "list":
        for item in value:
            check_constraints(shape.member, item)
    elif shape.type_name == "map":
        for key, item in value.items():
            check_constraints(shape.key, key)
            check_constraints(shape.value, item)
    elif shape.type_name == "structure" and not shape.is_document_type:
        for key, item in value.items():
            check_constraints(shape.members[key], item)


def check_aws(service: str, operation: str, request: dict[str, Any]) -> None:
    model = botocore.session.get_session().get_service_model(service)
    shape = model.operation_model(operation).input_shape
    validate_parameters(request, shape)
    check_constraints(shape, request)


def bedrock() -> int:
    group = load("bedrock")
    agent = {"agentId": "ABCDEFGHIJ", "agentVersion": "DRAFT"}
    check_aws("bedrock-agent", "CreateAgentActionGroup", group | agent)
    functions = group["functionSchema"]["functions"]
    assert len(functions) <= MAX_ACTIONS
    assert all(len(it["parameters"]) <= MAX_ACTION_PARAMETERS for it in functions)
    return len(functions)


def converse() -> int:
    config = load("converse")
    check_aws("bedrock-runtime", "Converse", {"modelId": "a.model", "toolConfig": config})
    for tool in config["tools"]:
        jsonschema.Draft202012Validator.check_schema(tool["toolSpec"]["inputSchema"]["json"])
    return len(config["tools"])


def agentcore() -> int:
    tools = load("agentcore")
    function = {
        "lambdaArn": "arn:aws:lambda:us-east-1:123456789012:function:agents",
        "toolSchema": {"inlinePayload": tools},
    }
    request = {
        "gatewayIdentifier": "gateway-abcdefghij",
        "name": "agents",
        "targetConfiguration": {"mcp": {"lambda": function}},
    }
    check_aws("bedrock-agentcore-control", "CreateGatewayTarget", request)
    return len(tools)


def vertex() -> int:
    # It only warns of a type that it does not know.
    with warnings.catch_warnings(action="error"):
        functions = types.Tool.model_validate(load("vertex")).function_declarations
    assert len(functions) <= MAX_FUNCTIONS
    for function in functions:
        assert re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", function.name, re.ASCII)
        assert function.parameters.type == types.Type.OBJECT
        assert set(function.parameters.required) <= set(function.parameters.properties)
        for name, parameter in function.parameters.properties.items():
            assert re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII)
            assert (parameter.type == types.Type.ARRAY) == (parameter.items is not None)
    return len(functions)


def openai() -> int:
    tools = load("openai")
    assert len(tools) <= MAX_FUNCTIONS
    for tool in tools:
        assert tool["type"] == "function"
        assert re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"], re.ASCII)
        assert 0 < len(tool["function"]["description"]) <= 1024
        jsonschema.Draft202012Validator.check_schema(tool["function"]["parameters"])
    return len(tools)


if __name__ == "__main__":
    print(*(check() for check in (bedrock, converse, agentcore, vertex, openai)))
