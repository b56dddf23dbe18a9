import pytest
from support.served import write_models

import serving
from serving.service import Service


@pytest.fixture(scope="session")
def toy_models(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def toy_server(toy_models):
    with serving.Server(toy_models, port=0) as server:
        yield server


@pytest.fixture
def intercepted(toy_models, monkeypatch):
    """A server and a list of functions, which run before each call of `serving_default`."""
    hooks, predict = [], Service.Predict

    def hooked(self, request, context):
        for hook in hooks if request.model_spec.signature_name == "serving_default" else ():
            hook(context)
        return predict(self, request, context)

    monkeypatch.setattr(Service, "Predict", hooked)
    with serving.Server(toy_models, port=0) as server:
        yield server, hooks
