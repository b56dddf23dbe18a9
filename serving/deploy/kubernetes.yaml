# TensorFlow Serving on the CPU. Copy the models folder to the root of a volume with the claim zoo360-models, then:
#   kubectl apply -f serving/deploy/kubernetes.yaml
#   kubectl port-forward service/zoo360 8500 8501
# The server has no authentication, so the service is reachable only inside the cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: zoo360
spec:
  replicas: 1
  selector:
    matchLabels: {app: zoo360}
  template:
    metadata:
      labels: {app: zoo360}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serving
          image: tensorflow/serving:2.21.0
          command: [tensorflow_model_server]
          args:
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
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          # The ports open once each model has a version loaded and warmed up.
          startupProbe:
            tcpSocket: {port: rest}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 20
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: zoo360-models, readOnly: true}
---
apiVersion: v1
kind: Service
metadata:
  name: zoo360
spec:
  type: ClusterIP
  selector: {app: zoo360}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
