# TensorFlow Serving on the CPU:
#   MODELS=$PWD/models docker compose -f serving/deploy/compose.yaml up
# The server has no authentication, so its ports are published on loopback unless BIND names another address.
name: zoo360
services:
  serving:
    image: tensorflow/serving:2.21.0
    entrypoint: [tensorflow_model_server]
    command:
      - --port=8500
      - --rest_api_port=8501
      - --model_config_file=/models/container.config
      - --model_config_file_poll_wait_seconds=10
      - --allow_version_labels_for_unavailable_models=true
      # The default, 4 for each CPU, turns callers away when a few jobs run at once.
      - --grpc_max_threads=64
      # With none, a version that cannot be read holds up all other loading for five minutes.
      - --num_load_threads=4
      # The default, 30 s, is shorter than a large search on a CPU.
      - --rest_api_timeout_in_ms=300000
    ports:
      - ${BIND:-127.0.0.1}:8500:8500
      - ${BIND:-127.0.0.1}:8501:8501
    volumes:
      - type: bind
        source: ${MODELS:?give the absolute path of the folder that python -m export wrote to}
        target: /models
        read_only: true
    healthcheck:
      # The port opens once each model has a version loaded and warmed up. The CPU image has no curl.
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/8501"]
      interval: 10s
      start_period: 10m
    init: true
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
