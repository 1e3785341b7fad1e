# docs/kubernetes.md is the guide, and values-production.yaml shows a production setup.

image:
  # No image is published: build one and name it here. The default suits one loaded onto a local cluster's nodes.
  repository: localhost/fitcontext
  # The chart's appVersion if empty. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

fullnameOverride: ""

# Left to the autoscaler when that is on.
replicaCount: 1

# The server's own settings, which docs/operations.md describes. Sizes are Kubernetes quantities.
server:
  # "::" on an IPv6 cluster.
  host: 0.0.0.0
  workers: 1
  threads: 8
  # The cache and the in-flight limit are each worker's.
  cacheSize: 256Mi
  maxInFlightSize: 128Mi
  maxRequestSize: 64Mi
  maxMessages: 250000
  maxConnectionAgeSeconds: 300
  logLevel: info

# The chart refuses a memory limit below 128Mi + workers x (160Mi + cacheSize + 5 x maxInFlightSize + tokenizers).
# A worker keeps up to one core busy. There is no CPU limit, as throttling would delay every agent's next step.
resources:
  requests:
    cpu: 500m
    memory: 1280Mi
  limits:
    memory: 1280Mi

draining:
  # How long a stopping pod still takes calls, while the cluster withdraws its address.
  delaySeconds: 5
  # How long running calls then have to finish.
  graceSeconds: 20

service:
  type: ClusterIP
  port: 50051
  annotations: {}

auth:
  token:
    enabled: true
    # If empty, the chart makes a token and keeps it across upgrades. That takes a connection to the cluster,
    # so name a Secret of your own wherever manifests come from `helm template`, as in Argo CD.
    existingSecret: ""
    # The key that holds the token file: one token a line, as TOKEN or CALLER TOKEN [EXPIRY].
    key: token
  # Must be true to run with neither tokens nor mutual TLS.
  allowUnauthenticated: false

tls:
  enabled: false
  # Holds tls.crt and tls.key, and ca.crt if `helm test` is to trust a private authority.
  existingSecret: ""
  # Turns on mutual TLS. Holds ca.crt, the authorities that sign callers' certificates.
  clientCaSecret: ""

# A cache that replicas share. It only saves time, so nothing in it needs to be kept.
valkey:
  enabled: false
  # A Valkey or Redis of your own: redis://HOST:PORT, or rediss:// for TLS. If empty, the chart runs one.
  externalUrl: ""
  password:
    # If empty, the chart's own Valkey gets a password made like the token, and an external one gets none.
    existingSecret: ""
    key: password
  ttlSeconds: 86400
  # The rest is for the chart's own Valkey.
  image:
    repository: valkey/valkey
    tag: 9.1-alpine
    digest: ""
    pullPolicy: IfNotPresent
  maxMemory: 256Mi
  # The chart refuses a memory limit below 1.5 x maxMemory.
  resources:
    requests:
      cpu: 100m
      memory: 384Mi
    limits:
      memory: 384Mi

# Rows that extend the model table, such as {match: "^our-llama", tokenizer: llama}.
models: []

tokenizers:
  # Each tokenizer's name, and the path of its tokenizer.json inside the volume.
  files: {}
  # Any volume source, such as {persistentVolumeClaim: {claimName: tokenizers}}. A ConfigMap holds only 1 MiB.
  volume: {}
  # What to allow for each file in each worker.
  memoryEach: 200Mi

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCPUUtilizationPercentage: 70

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may call, as NetworkPolicy peers, besides pods of this namespace labelled <full name>-client: "true".
  callers: []
  # Who may read the metrics.
  scrapers: []

# Needs the Prometheus Operator's CRD. Without it, scrape the pods' port named metrics.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# OTEL_* variables and their values. Nothing is exported until they say where to.
otel: {}

tests:
  enabled: true
  # The name that the test calls, which the server's certificate must hold. <full name>.<namespace>.svc if empty.
  host: ""
  # For mutual TLS: holds the test's own tls.crt and tls.key.
  clientSecret: ""

# For the server's container, as Kubernetes spells them.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For the server's pods.
podAnnotations: {}
podLabels: {}
affinity: {}
priorityClassName: ""
# A constraint with no labelSelector gets one for the server's pods.
topologySpreadConstraints: []

# For every pod of the chart. The security contexts meet the restricted Pod Security level.
nodeSelector: {}
tolerations: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
