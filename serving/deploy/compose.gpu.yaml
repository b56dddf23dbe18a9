# TensorFlow Serving on one NVIDIA GPU, with batching. It needs the NVIDIA Container Toolkit.
#   MODELS=$PWD/models docker compose -f serving/deploy/compose.gpu.yaml up
name: zoo360
services:
  serving:
    extends: {file: compose.yaml, service: serving}
    image: tensorflow/serving:2.21.0-gpu
    command:
      - --port=8500
      - --rest_api_port=8501
      - --model_config_file=/models/container.config
      - --model_config_file_poll_wait_seconds=10
      - --allow_version_labels_for_unavailable_models=true
      - --enable_batching=true
      - --batching_parameters_file=/models/batching.config
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
