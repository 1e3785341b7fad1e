{{/* The server's FITCONTEXT_* variables, as a JSON object. */}}
{{- define "fitcontext.settings" -}}
{{- $server := .Values.server -}}
{{- $settings := dict
  "HOST" $server.host
  "PORT" 50051
  "HEALTH_PORT" 50052
  "METRICS_PORT" 9464
  "WORKERS" $server.workers
  "THREADS" $server.threads
  "CACHE_SIZE" (include "fitcontext.bytes" $server.cacheSize)
  "MAX_IN_FLIGHT_SIZE" (include "fitcontext.bytes" $server.maxInFlightSize)
  "MAX_REQUEST_SIZE" (include "fitcontext.bytes" $server.maxRequestSize)
  "MAX_MESSAGES" $server.maxMessages
  "MAX_CONNECTION_AGE_SECONDS" $server.maxConnectionAgeSeconds
  "GRACE_SECONDS" .Values.draining.graceSeconds
  "LOG_LEVEL" $server.logLevel
  "ALLOW_UNAUTHENTICATED" .Values.auth.allowUnauthenticated
-}}

{{- if .Values.auth.token.enabled -}}
  {{- $_ := set $settings "TOKEN_FILE" "/etc/fitcontext/token/token" -}}
{{- end -}}

{{- if .Values.tls.enabled -}}
  {{- $_ := set $settings "TLS_CERT_FILE" "/etc/fitcontext/tls/tls.crt" -}}
  {{- $_ := set $settings "TLS_KEY_FILE" "/etc/fitcontext/tls/tls.key" -}}
{{- end -}}
{{- if .Values.tls.clientCaSecret -}}
  {{- $_ := set $settings "TLS_CLIENT_CA_FILE" "/etc/fitcontext/client-ca/ca.crt" -}}
{{- end -}}

{{- if .Values.valkey.enabled -}}
  {{- $bundled := printf "redis://%s-valkey.%s.svc:6379" (include "fitcontext.fullname" .) .Release.Namespace -}}
  {{- $_ := set $settings "VALKEY_URL" (.Values.valkey.externalUrl | default $bundled) -}}
  {{- $_ := set $settings "VALKEY_TTL_SECONDS" .Values.valkey.ttlSeconds -}}
{{- end -}}
{{- if include "fitcontext.valkeySecret" . -}}
  {{- $_ := set $settings "VALKEY_PASSWORD_FILE" "/etc/fitcontext/valkey/password" -}}
{{- end -}}

{{- if .Values.models -}}
  {{- $_ := set $settings "MODELS_FILE" "/etc/fitcontext/models/models.toml" -}}
{{- end -}}
{{- with .Values.tokenizers.files -}}
  {{- $paths := dict -}}
  {{- range $name, $path := . -}}
    {{- $_ := set $paths $name (print "/etc/fitcontext/tokenizers/" $path) -}}
  {{- end -}}
  {{- $_ := set $settings "TOKENIZER_FILES" (toJson $paths) -}}
{{- end -}}

{{- $variables := dict -}}
{{- range $name, $value := $settings -}}
  {{- $_ := set $variables (print "FITCONTEXT_" $name) $value -}}
{{- end -}}
{{- toJson $variables -}}
{{- end -}}

{{/* Not Helm's toToml, which can write a whole number as a float. */}}
{{- define "fitcontext.modelsToml" -}}
{{- range .Values.models }}
[[model]]
{{- range $field, $value := . }}
{{ toRawJson $field }} = {{ include "fitcontext.tomlValue" $value }}
{{- end }}
{{ end }}
{{- end -}}

{{/* TOML reads JSON's strings, numbers and booleans, but spells a table in its own way. */}}
{{- define "fitcontext.tomlValue" -}}
{{- if kindIs "map" . -}}
  {{- $pairs := list -}}
  {{- range $key, $value := . -}}
    {{- $pairs = append $pairs (printf "%s = %s" (toRawJson $key) (include "fitcontext.tomlValue" $value)) -}}
  {{- end -}}
  {{- printf "{ %s }" (join ", " $pairs) -}}
{{- else -}}
  {{- toRawJson . -}}
{{- end -}}
{{- end -}}

{{/* The bytes in a Kubernetes quantity such as 1.5Gi. */}}
{{- define "fitcontext.bytes" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $text := toJson . | trimAll "\"" -}}
{{- $number := regexFind "^[0-9.]+" $text -}}
{{- mulf $number (get $units (trimPrefix $number $text)) | int64 -}}
{{- end -}}
