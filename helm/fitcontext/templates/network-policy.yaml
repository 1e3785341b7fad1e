{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "fitcontext.metadata" (list . "server") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fitcontext.selectorLabels" (list . "server") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: grpc
      from:
        - podSelector:
            matchLabels:
              {{ include "fitcontext.clientLabel" . }}: "true"
        {{- with .Values.networkPolicy.callers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- /* Left out when nobody is named, since an empty `from` admits everyone. */}}
    {{- with .Values.networkPolicy.scrapers }}
    - ports:
        - port: metrics
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
