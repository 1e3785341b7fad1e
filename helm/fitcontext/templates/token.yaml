{{- if and .Values.auth.token.enabled (not .Values.auth.token.existingSecret) }}
{{- include "fitcontext.generatedSecret" (list . "token" .Values.auth.token.key) }}
{{- end }}
