{{- if .Values.tests.enabled }}
{{- $mounts := list }}
{{- $env := dict "TARGET_HOST" (.Values.tests.host | default (include "fitcontext.host" .)) "TARGET_PORT" .Values.service.port }}
{{- if .Values.auth.token.enabled }}
  {{- $mounts = append $mounts "token" }}
  {{- $_ := set $env "TOKEN_FILE" "/etc/fitcontext/token/token" }}
{{- end }}
{{- if .Values.tls.enabled }}
  {{- $mounts = append $mounts "ca" }}
  {{- $_ := set $env "CA_FILE" "/etc/fitcontext/ca/ca.crt" }}
{{- end }}
{{- if .Values.tls.clientCaSecret }}
  {{- $mounts = append $mounts "client" }}
  {{- $_ := set $env "CERT_FILE" "/etc/fitcontext/client/tls.crt" }}
  {{- $_ := set $env "KEY_FILE" "/etc/fitcontext/client/tls.key" }}
{{- end }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "fitcontext.metadata" (list . "test") | nindent 2 }}
    {{ include "fitcontext.clientLabel" . }}: "true"
  annotations:
    helm.sh/hook: test
    {{- /* Kept after a success too, or `helm test --logs` would find no pod. */}}
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "fitcontext.podSpec" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: fit
      {{- include "fitcontext.image" (list .Values.image .Chart.AppVersion) | nindent 6 }}
      command:
        - python
        - -c
        - |
          {{- .Files.Get "files/fit_once.py" | trim | replace "$" "$$" | nindent 10 }}
      env:
        {{- include "fitcontext.env" $env | nindent 8 }}
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
        limits:
          memory: 128Mi
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      {{- with $mounts }}
      volumeMounts:
        {{- range . }}
        - name: {{ . }}
          mountPath: /etc/fitcontext/{{ . }}
          readOnly: true
        {{- end }}
      {{- end }}
  {{- if $mounts }}
  volumes:
    {{- if has "token" $mounts }}
    {{- $files := dict .Values.auth.token.key "token" }}
    {{- include "fitcontext.secretVolume" (list "token" (include "fitcontext.tokenSecret" .) $files) | nindent 4 }}
    {{- end }}
    {{- if has "ca" $mounts }}
    {{- include "fitcontext.secretVolume" (list "ca" .Values.tls.existingSecret (dict "ca.crt" "ca.crt")) | nindent 4 }}
        {{- /* A public authority's Secret has no ca.crt. */}}
        optional: true
    {{- end }}
    {{- if has "client" $mounts }}
    {{- $files := dict "tls.crt" "tls.crt" "tls.key" "tls.key" }}
    {{- include "fitcontext.secretVolume" (list "client" .Values.tests.clientSecret $files) | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
