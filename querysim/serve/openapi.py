"""The OpenAPI spec, made from the routes and their bodies, and a page that shows it."""

from importlib import metadata
from typing import Any

import msgspec

from querysim.serve import bodies
from querysim.serve.routes import OPERATIONS

# Swagger UI comes from an installed package, and the policy keeps it from asking for anything else.
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'self' 'unsafe-inline' data:">
<title>querysim</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="static/swagger-ui.css">
<div id="api"></div>
<script src="static/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", tryItOutEnabled: true });</script>
</html>
"""
_FAULTS = {
    "400": "The request is malformed.",
    "401": "The API key is missing or wrong.",
    "403": "The Host header is not one that this server answers to.",
    "409": "The model cannot answer this route.",
    "413": f"The body is over {bodies.MOST_BYTES:,} bytes.",
}


def spec(dimensions: int | None, needs_key: bool) -> dict[str, Any]:
    """The spec of a server whose vectors have these `dimensions`, and that perhaps `needs_key`."""
    types = [body for it in OPERATIONS.values() for body in (it.request, it.reply)]
    _, schemas = msgspec.json.schema_components(
        [*types, bodies.HealthReply, bodies.FaultReply], ref_template="#/components/schemas/{name}"
    )
    embeddings = schemas["EmbeddingsRequest"]
    embeddings["properties"]["dimensions"] = {"enum": [*filter(None, [dimensions]), None]}
    embeddings["examples"] = [{"input": ["grey sofa", "gray couch"]}]
    paths: dict[str, Any] = {
        path: {
            "post": {
                "operationId": it.answer.__name__,
                "summary": it.answer.__doc__,
                "requestBody": {"required": True, "content": _json(it.request)},
                "responses": _responses(_json(it.reply), *_FAULTS),
            }
        }
        for path, it in OPERATIONS.items()
    }
    paths["/health"] = {
        "get": {
            "operationId": "health",
            "summary": "Whether the server answers, and from the latest model.",
            "security": [],
            "responses": _responses(_json(bodies.HealthReply), "403"),
        }
    }
    paths["/metrics"] = {
        "get": {
            "operationId": "metrics",
            "summary": "Prometheus metrics.",
            "responses": _responses({"text/plain": {"schema": {"type": "string"}}}, "401", "403"),
        }
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "querysim", "version": metadata.version("querysim")},
        "paths": paths,
        "security": [{"key": []}] if needs_key else [],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(body: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{body.__name__}"}}}


def _responses(content: dict[str, Any], *faults: str) -> dict[str, Any]:
    space = {"Querysim-Space": {"required": True, "schema": {"type": "string"}}}
    listed = {"200": ("The answer.", content)}
    listed |= {status: (_FAULTS[status], _json(bodies.FaultReply)) for status in faults}
    return {
        status: {"description": description, "headers": space, "content": body}
        for status, (description, body) in listed.items()
    }
