# A starting point for production. It expects your own image, the two Secrets named below and the Prometheus Operator.

server:
  workers: 2

resources:
  requests:
    cpu: "2"
    memory: 2560Mi
  limits:
    memory: 2560Mi

auth:
  token:
    existingSecret: fitcontext-callers

tls:
  enabled: true
  existingSecret: fitcontext-tls

valkey:
  enabled: true

autoscaling:
  enabled: true
  minReplicas: 3

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  scrapers:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

serviceMonitor:
  enabled: true

topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
