"""The deployment files agree with what an export writes, and open nothing to the network by default."""

import re
from pathlib import Path

import pytest
import yaml
from support.commands import ROOT

import serving
from serving.config import CONTAINER_ROOT
from serving.limits import MAX_CALLS

DEPLOY = Path(serving.__file__).parent / "deploy"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


def compose_service(variant):
    """The GPU file extends the other, and replaces the keys that it has."""
    base, own = (documents(f"compose{each}.yaml")[0]["services"]["serving"] for each in ("", variant))
    return base | own


def documented_flags():
    """The flags of each `tensorflow_model_server` command in the docs."""
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")))
    commands = re.findall(r"^tensorflow_model_server (.*)", pages.replace("\\\n", " "), re.MULTILINE)
    assert commands
    return [command.split() for command in commands]


def test_every_way_to_start_the_server_has_the_limits_and_no_batching():
    for flags in (compose_service("")["command"], compose_service(".gpu")["command"], *documented_flags()):
        assert f"--grpc_max_threads={MAX_CALLS}" in flags
        assert "--num_load_threads=4" in flags
        assert not any("batching" in flag for flag in flags)
        has_rest = any(flag.startswith("--rest_api_port") for flag in flags)
        assert not has_rest or "--rest_api_timeout_in_ms=300000" in flags


@pytest.mark.parametrize("variant", ["", ".gpu"])
def test_compose_and_kubernetes_start_the_same_server_on_exported_files(toy_models, variant):
    compose = compose_service(variant)
    (container,) = documents(f"kubernetes{variant}.yaml")[0]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["args"]) == (compose["image"], compose["command"])
    assert (
        container["image"].endswith("-gpu") == ("nvidia.com/gpu" in container["resources"]["limits"]) == bool(variant)
    )
    files = [Path(flag.partition("=")[2]) for flag in container["args"] if "_file=" in flag]
    assert files
    assert all((toy_models / file.relative_to(CONTAINER_ROOT)).is_file() for file in files)
    assert container["volumeMounts"][0]["mountPath"] == CONTAINER_ROOT
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert f"--port={ports[container['readinessProbe']['tcpSocket']['port']]}" in container["args"]


def test_ports_stay_private_by_default():
    ports = documents("compose.yaml")[0]["services"]["serving"]["ports"]
    assert [port.rsplit(":", 2)[0] for port in ports] == ["${BIND:-127.0.0.1}"] * 2
    assert "ports" not in documents("compose.gpu.yaml")[0]["services"]["serving"]
    for name in ("kubernetes.yaml", "kubernetes.gpu.yaml"):
        assert documents(name)[1]["spec"]["type"] == "ClusterIP"
