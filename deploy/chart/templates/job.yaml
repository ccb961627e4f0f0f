{{- $job := .Values.job }}
{{- if and $job.spec $job.path }}
{{- fail "job.spec and job.path are both set: give one of them" }}
{{- end }}
{{- if $job.spec }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "archipel.metadata" (list . "job" (printf "-spec-%s" (include "archipel.jobKey" .))) | nindent 2 }}
data:
  {{- range $name, $text := merge (dict "spec.toml" $job.spec) $job.files }}
  {{ quote $name }}: {{ quote $text }}
  {{- end }}
---
{{- end }}
{{- if or $job.spec $job.path }}
{{- $pod := include "archipel.jobPod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job's pod cannot change, so an upgrade that changes it makes a new Job. */}}
  {{- include "archipel.metadata" (list . "job" (printf "-job-%s" (sha256sum $pod | trunc 8))) | nindent 2 }}
spec:
  backoffLimit: 10
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # Status 2 is a bad spec, which no retry mends.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels: {{- include "archipel.selector" (list . "job") | nindent 8 }}
    spec: {{- $pod | nindent 6 }}
{{- end }}
