{{- if include "fitcontext.bundlesValkey" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "fitcontext.metadata" (list . "valkey") | nindent 2 }}
spec:
  selector:
    {{- include "fitcontext.selectorLabels" (list . "valkey") | nindent 4 }}
  ports:
    - name: valkey
      port: 6379
      targetPort: valkey
      appProtocol: tcp
{{- end }}
