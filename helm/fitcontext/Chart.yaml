apiVersion: v2
name: fitcontext
description: A gRPC service that keeps long agent runs inside a model's context window.
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep action in preStop.
kubeVersion: ">=1.30.0-0"
