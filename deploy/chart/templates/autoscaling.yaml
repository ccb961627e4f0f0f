{{- $kind := include "archipel.autoscaler" . }}
{{- $name := include "archipel.name" . }}
{{- $scaling := .Values.autoscaling }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
{{- if eq $kind "keda" }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "archipel.metadata" (list . "worker" "") | nindent 2 }}
spec:
  secretTargetRef:
    - {parameter: token, name: {{ include "archipel.readerSecret" . | quote }}, key: token}
{{- range $component, $pool := include "archipel.pools" . | fromJson }}
{{- $isDefault := eq $component "worker" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "archipel.metadata" (list $ $component (printf "-%s" $component)) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}-{{ $component }}}
  minReplicaCount: {{ $isDefault | ternary (int $scaling.minReplicas) 0 }}
  maxReplicaCount: {{ int ($pool.maxReplicas | default $scaling.maxReplicas) }}
  pollingInterval: 5
  cooldownPeriod: {{ int $scaling.scaleDownSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: {{ int $scaling.scaleDownSeconds }}}
  triggers:
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: {{ $name }}}
      metadata:
        url: {{ include "archipel.scheme" $ }}://{{ include "archipel.host" $ }}:7471/metrics{{ with $pool.labels }}?labels={{ join "," . | urlquery }}{{ if $isDefault }}&unlabelled=true{{ end }}{{ end }}
        authMode: bearer
        format: prometheus
        valueLocation: archipel_wanted_threads
        targetValue: {{ include "archipel.workerThreads" $pool | quote }}
{{- end }}
{{- else if eq $kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "archipel.metadata" (list . "worker" "-worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-worker}
  minReplicas: {{ int $scaling.minReplicas }}
  maxReplicas: {{ int $scaling.maxReplicas }}
  behavior:
    scaleDown: {stabilizationWindowSeconds: {{ int $scaling.scaleDownSeconds }}}
  metrics:
    - type: External
      external:
        metric:
          name: archipel_wanted_threads
          selector:
            matchLabels: {service: {{ $name }}}
        target: {type: AverageValue, averageValue: {{ include "archipel.workerThreads" .Values.workers | quote }}}
{{- end }}
