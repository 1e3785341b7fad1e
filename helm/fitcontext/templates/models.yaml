{{- if .Values.models }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fitcontext.metadata" (list . "models") | nindent 2 }}
data:
  {{- dict "models.toml" (include "fitcontext.modelsToml" . | trim) | toYaml | nindent 2 }}
{{- end }}
