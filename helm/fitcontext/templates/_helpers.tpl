{{/* Short enough for a suffix such as -metrics to fit in 63 characters. */}}
{{- define "fitcontext.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). The component keeps Valkey's pod and the test's out of the server's Service. */}}
{{- define "fitcontext.selectorLabels" -}}
{{- $root := first . -}}
app.kubernetes.io/name: {{ $root.Chart.Name }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "fitcontext.labels" -}}
{{- $root := first . -}}
{{ include "fitcontext.selectorLabels" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{/* Takes (list $ COMPONENT). The server's objects have the full name; the others add their component to it. */}}
{{- define "fitcontext.metadata" -}}
{{- $root := first . -}}
{{- $suffix := ternary "" (printf "-%s" (last .)) (eq (last .) "server") -}}
name: {{ print (include "fitcontext.fullname" $root) $suffix | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "fitcontext.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes (list IMAGE DEFAULT_TAG). */}}
{{- define "fitcontext.image" -}}
{{- $image := first . -}}
{{- $version := ternary (print ":" ($image.tag | default (last .))) (print "@" $image.digest) (not $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end -}}

{{/* What every pod of the chart has. */}}
{{- define "fitcontext.podSpec" -}}
automountServiceAccountToken: false
{{- /* Or a Service named fitcontext would set FITCONTEXT_PORT to tcp://ADDRESS:PORT. */}}
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes a map. Dollar signs are doubled, since the kubelet expands $(NAME) in a variable's value. */}}
{{- define "fitcontext.env" -}}
{{- $variables := list -}}
{{- range $name, $value := . -}}
{{- $text := ternary (toString $value) (toJson $value) (kindIs "string" $value) -}}
{{- $variables = append $variables (dict "name" $name "value" (replace "$" "$$" $text)) -}}
{{- end -}}
{{- toYaml $variables -}}
{{- end -}}

{{- define "fitcontext.host" -}}
{{ include "fitcontext.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "fitcontext.clientLabel" -}}
{{ include "fitcontext.fullname" . }}-client
{{- end -}}

{{/* Not empty if the chart runs a Valkey of its own. */}}
{{- define "fitcontext.bundlesValkey" -}}
{{- if and .Values.valkey.enabled (not .Values.valkey.externalUrl) }}true{{ end -}}
{{- end -}}
