{{- if .Values.serviceMonitor.enabled }}
{{- $metrics := list . "metrics" }}
{{- $metadata := include "fitcontext.metadata" $metrics | fromYaml }}
{{- /* A Service of its own, so that a load balancer in front of the server never exposes the metrics. */}}
apiVersion: v1
kind: Service
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "fitcontext.selectorLabels" (list . "server") | nindent 4 }}
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- mergeOverwrite $metadata (dict "labels" .Values.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "fitcontext.selectorLabels" $metrics | nindent 6 }}
  endpoints:
    - port: metrics
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
{{- end }}
