{{- if and (include "fitcontext.bundlesValkey" .) .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "fitcontext.metadata" (list . "valkey") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fitcontext.selectorLabels" (list . "valkey") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: valkey
      from:
        - podSelector:
            matchLabels:
              {{- include "fitcontext.selectorLabels" (list . "server") | nindent 14 }}
{{- end }}
