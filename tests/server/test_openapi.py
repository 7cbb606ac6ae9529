"""Schemathesis, against a real server with a furnished space. HITHERTO_FUZZ=25 makes it a long, unseeded run."""

import dataclasses
import json
import os
import subprocess
import sys

import pytest

import hitherto
from tests.server.calls import furnish, operations
from tests.support.marks import sqlite_only
from tests.support.serving import serving

EXAMPLES = os.environ.get("HITHERTO_FUZZ")
IDS = {"path.id", "body.id", "body.edit_id", "body.entry_id", "body.run_ids"}
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@sqlite_only
def test_every_answer_has_a_schema(app):
    for name, (_, _, operation) in operations(app).items():
        responses = operation["responses"]
        assert operation["description"], name
        assert "204" in responses or responses["200"]["content"]["application/json"]["schema"], name
        assert responses["4XX"]["content"]["application/json"]["schema"]["$ref"].endswith("/Error"), name


@sqlite_only
def test_an_answer_always_has_the_public_fields_of_its_python_class(app):
    schemas = app.openapi()["components"]["schemas"]
    shared = [name for name in schemas if dataclasses.is_dataclass(getattr(hitherto, name, None))]
    assert {"Entry", "Fact", "RunRecord", "Episode", "Changeset"} <= set(shared)
    for name in shared:
        fields = dataclasses.fields(getattr(hitherto, name))
        public = {field.name for field in fields if field.metadata.get("public", True)}
        assert set(schemas[name]["required"]) == public, name


@pytest.mark.parametrize("store", ["sqlite", "postgres"] if EXAMPLES else ["postgres"], indirect=True)
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(app, memory, keys, tmp_path):
    # Random names and ids would mostly end in a refusal, so each route is pointed at something that exists.
    config = ['[parameters]\n"path.space" = "default"\n"path.thread" = "main"']
    for name, call in furnish(memory).items():
        given = {"path.id": call.id} | {f"body.{key}": value for key, value in (call.body or {}).items()}
        if ids := [f'"{key}" = {json.dumps(value)}' for key, value in given.items() if value and key in IDS]:
            config.append(f'[[operations]]\ninclude-operation-id = "{name}"\nparameters = {{{", ".join(ids)}}}')
    # These two would take away what the others work on, and the third can wait for a minute.
    config.append('[[operations]]\ninclude-operation-id = ["erase", "run_end"]\nparameters = {"path.space" = "spare"}')
    config.append('[[operations]]\ninclude-operation-id = "thread_run"\nparameters = {"body.wait" = 0}')
    (tmp_path / "schemathesis.toml").write_text("\n".join(config))
    bearer = "Authorization: Bearer " + keys.create("fuzz", "operator", spaces=None)[1]
    effort = ["-n", EXAMPLES] if EXAMPLES else ["-n", "2", "--phases", "fuzzing", "--seed", "1"]
    with serving(app) as url:
        command = ["-m", "schemathesis.cli", "run", f"{url}/openapi.json", "-H", bearer, "-c", CHECKS, *effort]
        run = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
