{{/* Short enough for a StatefulSet's revision label after the longest suffix. */}}
{{- define "archipel.name" -}}
{{- $name := contains "archipel" .Release.Name | ternary .Release.Name (printf "%s-archipel" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "archipel.host" -}}
{{ include "archipel.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "archipel.scheme" -}}
{{ empty .Values.tls.existingSecret | ternary "http" "https" }}
{{- end }}

{{- define "archipel.tokenSecret" -}}
{{ .Values.tokens.existingSecret | default (printf "%s-tokens" (include "archipel.name" .)) }}
{{- end }}

{{/*
Archipel trims a token, but KEDA and Prometheus may send a Secret's value as it is, and a header
cannot hold a newline. This is the trimmed token if they need one, and otherwise empty.
*/}}
{{- define "archipel.trimmedToken" -}}
{{- if or (eq (include "archipel.autoscaler" .) "keda") .Values.serviceMonitor.enabled -}}
{{- $secret := lookup "v1" "Secret" .Release.Namespace (include "archipel.tokenSecret" .) -}}
{{- $token := dig "data" "token" "" $secret | b64dec -}}
{{- if ne $token (trim $token) }}{{ trim $token }}{{ end -}}
{{- end -}}
{{- end }}

{{/* The Secret whose `token` the readers of the metrics send. */}}
{{- define "archipel.readerSecret" -}}
{{- if include "archipel.trimmedToken" . -}}
{{ include "archipel.name" . }}-trimmed-token
{{- else -}}
{{ include "archipel.tokenSecret" . }}
{{- end -}}
{{- end }}

{{- define "archipel.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "archipel.workerImage" -}}
{{ .Values.workers.image | default (include "archipel.image" .) }}
{{- end }}

{{/*
`workers` and each of `pools`, as JSON, by the name of their component. A pool's selector must not
overlap another's, so it is a component of its own.
*/}}
{{- define "archipel.pools" -}}
{{- $all := dict "worker" .Values.workers -}}
{{- range $name, $own := .Values.pools -}}
{{- $_ := set $all (printf "pool-%s" $name) (mergeOverwrite (deepCopy $.Values.workers) $own) -}}
{{- end -}}
{{ toJson $all }}
{{- end }}

{{/* Takes a pool. The whole CPUs of its limit, as a worker counts them. */}}
{{- define "archipel.workerThreads" -}}
{{- $cpu := toString .resources.limits.cpu -}}
{{ divf (trimSuffix "m" $cpu) (hasSuffix "m" $cpu | ternary 1000 1) | int | max 1 }}
{{- end }}

{{- define "archipel.autoscaler" -}}
{{- if eq .Values.autoscaling.kind "auto" -}}
{{ .Capabilities.APIVersions.Has "keda.sh/v1alpha1" | ternary "keda" "none" }}
{{- else -}}
{{ .Values.autoscaling.kind }}
{{- end -}}
{{- end }}

{{/* The templates below take a list: the root context, then the component's name. */}}

{{- define "archipel.selector" -}}
app.kubernetes.io/name: archipel
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{/* The third item is the suffix of the object's name. */}}
{{- define "archipel.metadata" -}}
{{- $root := first . -}}
name: {{ include "archipel.name" $root }}{{ index . 2 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "archipel.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
{{- end }}
