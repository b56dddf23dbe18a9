"""The deployment files agree with what an export writes, and open nothing to the network by default."""

from pathlib import Path

import pytest
import yaml

import serving
from serving.config import CONTAINER_ROOT

DEPLOY = Path(serving.__file__).parent / "deploy"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


@pytest.mark.parametrize("variant", ["", ".gpu"])
def test_compose_and_kubernetes_start_the_same_server_on_exported_files(toy_models, variant):
    compose = documents(f"compose{variant}.yaml")[0]["services"]["serving"]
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
