# TensorFlow Serving on one NVIDIA GPU. It needs the NVIDIA Container Toolkit.
#   MODELS=$PWD/models docker compose -f serving/deploy/compose.gpu.yaml up
name: zoo360
services:
  serving:
    extends: {file: compose.yaml, service: serving}
    image: tensorflow/serving:2.21.0-gpu
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
