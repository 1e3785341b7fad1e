{{/* Refuses values that the schema allows one by one but that cannot work together. */}}
{{- define "fitcontext.checks" -}}
{{- include "fitcontext.checkSecurity" . -}}
{{- include "fitcontext.checkMemory" . -}}

{{- if and .Values.tokenizers.files (not .Values.tokenizers.volume) -}}
  {{- fail "tokenizers.files needs tokenizers.volume, which holds the files" -}}
{{- end -}}
{{- if and .Values.valkey.externalUrl (not .Values.valkey.enabled) -}}
  {{- fail "valkey.externalUrl needs valkey.enabled=true" -}}
{{- end -}}
{{- if and .Values.serviceMonitor.enabled .Values.networkPolicy.enabled (not .Values.networkPolicy.scrapers) -}}
  {{- fail "the network policy would shut Prometheus out: name it in networkPolicy.scrapers" -}}
{{- end -}}
{{- if and .Values.autoscaling.enabled (not (dig "requests" "cpu" "" .Values.resources)) -}}
  {{- fail "autoscaling needs resources.requests.cpu" -}}
{{- end -}}

{{- $own := include "fitcontext.settings" . | fromJson -}}
{{- range .Values.extraEnv -}}
  {{- if hasKey $own (upper .name) -}}
    {{- fail (printf "extraEnv cannot hold %s, which the chart sets from its own values" .name) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "fitcontext.checkSecurity" -}}
{{- $tls := .Values.tls -}}
{{- if not (or .Values.auth.token.enabled $tls.clientCaSecret .Values.auth.allowUnauthenticated) -}}
  {{- fail "anyone could call the server: set auth.token.enabled, tls.clientCaSecret or auth.allowUnauthenticated" -}}
{{- end -}}
{{- if and $tls.enabled (not $tls.existingSecret) -}}
  {{- fail "tls.enabled needs tls.existingSecret" -}}
{{- end -}}
{{- if and (or $tls.existingSecret $tls.clientCaSecret) (not $tls.enabled) -}}
  {{- fail "tls.existingSecret and tls.clientCaSecret need tls.enabled=true" -}}
{{- end -}}
{{- if and $tls.clientCaSecret .Values.tests.enabled (not .Values.tests.clientSecret) -}}
  {{- fail "under mutual TLS `helm test` needs a certificate: set tests.clientSecret, or tests.enabled=false" -}}
{{- end -}}
{{- end -}}

{{- define "fitcontext.checkMemory" -}}
{{- $server := .Values.server -}}
{{- $mebibyte := 1048576 -}}
{{- $inFlight := include "fitcontext.bytes" $server.maxInFlightSize | int64 -}}
{{- if gt (include "fitcontext.bytes" $server.maxRequestSize | int64) $inFlight -}}
  {{- fail "server.maxInFlightSize must be at least server.maxRequestSize" -}}
{{- end -}}

{{- /* docs/operations.md has the measured memory that this is meant to cover. */ -}}
{{- $tokenizers := mul (len .Values.tokenizers.files) (include "fitcontext.bytes" .Values.tokenizers.memoryEach) -}}
{{- $worker := add (mul 160 $mebibyte) (include "fitcontext.bytes" $server.cacheSize) (mul 5 $inFlight) $tokenizers -}}
{{- $needed := add (mul 128 $mebibyte) (mul $server.workers $worker) -}}
{{- $rule := "128Mi + workers x (160Mi + cacheSize + 5 x maxInFlightSize + tokenizers)" -}}
{{- include "fitcontext.checkLimit" (list "resources" .Values.resources $needed $rule) -}}

{{- if include "fitcontext.bundlesValkey" . -}}
  {{- /* maxmemory does not count fragmentation. */ -}}
  {{- $needed := div (mul 3 (include "fitcontext.bytes" .Values.valkey.maxMemory)) 2 -}}
  {{- include "fitcontext.checkLimit" (list "valkey.resources" .Values.valkey.resources $needed "1.5 x maxMemory") -}}
{{- end -}}
{{- end -}}

{{/* Takes (list NAME RESOURCES NEEDED_BYTES RULE). With no limit set, there is none to pass. */}}
{{- define "fitcontext.checkLimit" -}}
{{- $limit := dig "limits" "memory" "" (index . 1) -}}
{{- $needed := index . 2 -}}
{{- if and $limit (lt (include "fitcontext.bytes" $limit | int64) $needed) -}}
  {{- $mebibytes := divf $needed 1048576 | ceil | int64 -}}
  {{- fail (printf "%s.limits.memory must be at least %dMi, which is %s" (first .) $mebibytes (last .)) -}}
{{- end -}}
{{- end -}}
