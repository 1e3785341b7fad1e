apiVersion: v1
kind: Service
metadata:
  {{- include "fitcontext.metadata" (list . "server") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "fitcontext.selectorLabels" (list . "server") | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      {{- /* A mesh must pass the server's own TLS through, not read it as HTTP/2. */}}
      appProtocol: {{ ternary "tls" "grpc" .Values.tls.enabled }}
