import pytest
from support.served import write_models

import serving


@pytest.fixture(scope="session")
def toy_models(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def toy_server(toy_models):
    with serving.Server(toy_models, port=0) as server:
        yield server
