{{- include "fitcontext.checks" . -}}
{{- $server := list . "server" -}}
{{- $selector := include "fitcontext.selectorLabels" $server | fromYaml -}}
{{- $settings := include "fitcontext.settings" . | fromJson -}}
{{- $valkeySecret := include "fitcontext.valkeySecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fitcontext.metadata" $server | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount | int }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fitcontext.labels" $server | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The model table is read only at the start, so a change must replace the pods. */}}
        {{- $checksum := dict "checksum/models" (include "fitcontext.modelsToml" . | sha256sum) }}
        {{- merge $checksum .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "fitcontext.podSpec" . | nindent 6 }}
      {{- /* Five more seconds let the server export its last telemetry. */}}
      terminationGracePeriodSeconds: {{ add .Values.draining.delaySeconds .Values.draining.graceSeconds 5 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $constraint := set (deepCopy .) "labelSelector" (.labelSelector | default (dict "matchLabels" $selector)) }}
        {{- list $constraint | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: server
          {{- include "fitcontext.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args: [serve]
          env:
            {{- include "fitcontext.env" $settings | nindent 12 }}
            {{- with .Values.otel }}
            {{- include "fitcontext.env" . | nindent 12 }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: grpc
              containerPort: {{ $settings.FITCONTEXT_PORT }}
            - name: health
              containerPort: {{ $settings.FITCONTEXT_HEALTH_PORT }}
            - name: metrics
              containerPort: {{ $settings.FITCONTEXT_METRICS_PORT }}
          {{- /* The kubelet's gRPC probes cannot use TLS, so health has a plaintext port of its own. */}}
          startupProbe:
            grpc:
              port: {{ $settings.FITCONTEXT_HEALTH_PORT }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            grpc:
              port: {{ $settings.FITCONTEXT_HEALTH_PORT }}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- /* Patient, as restarting a pod that is only busy throws its cache away. */}}
          livenessProbe:
            grpc:
              port: {{ $settings.FITCONTEXT_HEALTH_PORT }}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          {{- with .Values.draining.delaySeconds }}
          lifecycle:
            preStop:
              sleep:
                seconds: {{ int . }}
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          {{- /* Whole volumes, since a subPath mount would never see a rotated Secret. */}}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- $wanted := dict
              "token" .Values.auth.token.enabled
              "tls" .Values.tls.enabled
              "client-ca" .Values.tls.clientCaSecret
              "valkey" $valkeySecret
              "models" .Values.models
              "tokenizers" .Values.tokenizers.files
            }}
            {{- range $name, $isWanted := $wanted }}
            {{- if $isWanted }}
            - name: {{ $name }}
              mountPath: /etc/fitcontext/{{ $name }}
              readOnly: true
            {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
        {{- if .Values.auth.token.enabled }}
        {{- $files := dict .Values.auth.token.key "token" }}
        {{- include "fitcontext.secretVolume" (list "token" (include "fitcontext.tokenSecret" .) $files) | nindent 8 }}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        {{- include "fitcontext.secretVolume" (list "tls" . (dict "tls.crt" "tls.crt" "tls.key" "tls.key")) | nindent 8 }}
        {{- end }}
        {{- with .Values.tls.clientCaSecret }}
        {{- include "fitcontext.secretVolume" (list "client-ca" . (dict "ca.crt" "ca.crt")) | nindent 8 }}
        {{- end }}
        {{- with $valkeySecret }}
        {{- include "fitcontext.secretVolume" (list "valkey" . (dict $.Values.valkey.password.key "password")) | nindent 8 }}
        {{- end }}
        {{- if .Values.models }}
        - name: models
          configMap:
            name: {{ include "fitcontext.fullname" . }}-models
        {{- end }}
        {{- if .Values.tokenizers.files }}
        {{- merge (dict "name" "tokenizers") .Values.tokenizers.volume | list | toYaml | nindent 8 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
