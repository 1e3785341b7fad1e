{{- if and (include "fitcontext.bundlesValkey" .) (not .Values.valkey.password.existingSecret) }}
{{- include "fitcontext.generatedSecret" (list . "valkey" .Values.valkey.password.key) }}
{{- end }}
