{{- define "fitcontext.tokenSecret" -}}
{{- .Values.auth.token.existingSecret | default (printf "%s-token" (include "fitcontext.fullname" .)) -}}
{{- end -}}

{{/* Empty if no password is used. */}}
{{- define "fitcontext.valkeySecret" -}}
{{- if and .Values.valkey.enabled .Values.valkey.password.existingSecret -}}
{{- .Values.valkey.password.existingSecret -}}
{{- else if include "fitcontext.bundlesValkey" . -}}
{{- include "fitcontext.fullname" . }}-valkey
{{- end -}}
{{- end -}}

{{/* Takes (list $ COMPONENT KEY). A Secret with a random value, or with the one that the cluster already holds. */}}
{{- define "fitcontext.generatedSecret" -}}
{{- $root := first . -}}
{{- $component := index . 1 -}}
{{- $name := printf "%s-%s" (include "fitcontext.fullname" $root) $component -}}
{{- $held := lookup "v1" "Secret" $root.Release.Namespace $name | dig "data" (last .) "" -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "fitcontext.metadata" (list $root $component) | nindent 2 }}
data:
  {{ last . | quote }}: {{ $held | default (randAlphaNum 48 | b64enc) | quote }}
{{- end -}}

{{/* Takes (list VOLUME SECRET FILES), where FILES maps each of the Secret's keys that is needed to a file name. */}}
{{- define "fitcontext.secretVolume" -}}
- name: {{ first . }}
  secret:
    secretName: {{ index . 1 | quote }}
    items:
      {{- range $key, $file := last . }}
      - key: {{ $key | quote }}
        path: {{ $file }}
      {{- end }}
{{- end -}}
