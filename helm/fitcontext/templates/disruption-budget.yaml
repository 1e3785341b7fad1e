{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fitcontext.metadata" (list . "server") | nindent 2 }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fitcontext.selectorLabels" (list . "server") | nindent 6 }}
{{- end }}
