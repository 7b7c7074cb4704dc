"""What can be checked of the Compose stack with no Docker engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from redraft.core.names import EXIT_ATTRIBUTE, SCORE_ATTRIBUTE
from redraft.embedded.temporal import RETENTION, TEMPORAL, ensure_temporal
from redraft.system.programs import program

ROOT = Path(__file__).parent.parent
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def compose_services(folder, **settings):
    """The services as Compose resolves them in `folder`, away from the developer's own .env and keys."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [program("docker-compose", "docker-compose"), "config", "--format=json"]
    output = subprocess.check_output(command, cwd=folder, env=TEMPORAL.environment() | settings)
    return json.loads(output)["services"]


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return compose_services(tmp_path_factory.mktemp("compose"))


def test_images_are_pinned(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.MULTILINE):
        assert re.search(r":\d+\.\d+", image)


def test_ports_are_on_loopback(services):
    assert {port.get("host_ip") for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_servers_have_health_checks_and_runs_a_named_volume(services):
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"schema", "namespace"}
    assert [(volume["type"], volume["source"]) for volume in services["postgres"]["volumes"]] == [
        ("volume", "postgres")
    ]


def test_mounted_files_exist(services):
    paths = [*services["schema"]["command"], *services["namespace"]["command"]]
    for path in [*paths, services["temporal"]["environment"]["DYNAMIC_CONFIG_FILE_PATH"]]:
        assert (ROOT / path.lstrip("/")).is_file()


def test_worker_is_not_root_and_can_be_scaled(services):
    assert int(re.findall(r"^USER (\d+)$", DOCKERFILE, re.MULTILINE)[-1]) > 0
    assert not services["worker"].keys() & {"user", "ports", "container_name"}


def test_settings_reach_the_worker_alone(tmp_path):
    (tmp_path / ".env").write_text(
        "REDRAFT_ENDPOINT_LAB_KEY=dummy-lab\nREDRAFT_MODEL=small\nTEMPORAL_ADDRESS=other:1\n"
    )
    services = compose_services(tmp_path, OPENAI_API_KEY="dummy-openai")
    settings = services.pop("worker")["environment"]
    assert (settings["REDRAFT_ENDPOINT_LAB_KEY"], settings["OPENAI_API_KEY"]) == ("dummy-lab", "dummy-openai")
    assert (settings["REDRAFT_MODEL"], settings["TEMPORAL_ADDRESS"]) == ("small", "temporal:7233")
    assert "dummy" not in json.dumps(services)


def test_namespace_job_can_run_twice(tmp_path, monkeypatch, request):
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path))
    request.addfinalizer(TEMPORAL.stop)
    temporal = TEMPORAL.executable()
    environment = {
        "HOME": str(tmp_path),
        "PATH": f"{temporal.parent}{os.pathsep}{os.environ['PATH']}",
        "TEMPORAL_ADDRESS": ensure_temporal().address,
        "TEMPORAL_NAMESPACE": "new",  # The embedded server comes with `default`, and Compose's does not.
    }

    def read(*arguments):
        return json.loads(subprocess.check_output([temporal, "operator", *arguments, "--output=json"], env=environment))

    for _ in range(2):
        subprocess.run(["sh", ROOT / "deploy/namespace.sh"], env=environment, check=True)
        assert read("namespace", "describe", "--namespace=new")["config"]["workflowExecutionRetentionTtl"] == RETENTION
        assert read("search-attribute", "list")["customAttributes"] == {
            EXIT_ATTRIBUTE: "INDEXED_VALUE_TYPE_KEYWORD",
            SCORE_ATTRIBUTE: "INDEXED_VALUE_TYPE_DOUBLE",
        }
