import json

import pytest
from support.commands import run

COMMAND = """
import os
from pano360.support.command import run

def main():
    print(os.environ["TF_FORCE_GPU_ALLOW_GROWTH"])
    {}

run(main)
"""


@pytest.mark.slow
@pytest.mark.slow
def test_a_command_gets_the_defaults_of_keras_whatever_it_is_set_to(tmp_path):
    chosen = {"backend": "torch", "floatx": "float16", "epsilon": 1e-3, "image_data_format": "channels_first"}
    settings = json.dumps({**chosen, "nnx_enabled": True})
    (tmp_path / "keras.json").write_text(settings)
    main = (
        "import tensorflow, keras; layer = keras.layers.Conv2D(1, 1);"
        "print(keras.config.backend(), keras.config.epsilon(), layer.data_format, layer.dtype_policy.name)"
    )
    result = run("-c", COMMAND.format(main), KERAS_HOME=str(tmp_path), KERAS_BACKEND="jax", TF_USE_LEGACY_KERAS="1")
    assert result.stdout.split()[1:] == ["tensorflow", "1e-07", "channels_last", "float32"], result.stderr
    assert (tmp_path / "keras.json").read_text() == settings


def test_a_command_turns_on_gpu_memory_growth_unless_the_user_has_chosen(monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH", raising=False)
    assert run("-c", COMMAND.format("")).stdout == "true\n"
    assert run("-c", COMMAND.format(""), TF_FORCE_GPU_ALLOW_GROWTH="false").stdout == "false\n"
