{{/* One key makes one run, however often the Job is retried or replaced. */}}
{{- define "archipel.jobKey" -}}
{{ list .Values.job (empty .Values.job.path | ternary "" (include "archipel.workerImage" .)) | toJson | sha256sum | trunc 16 }}
{{- end }}

{{- define "archipel.jobPod" -}}
{{- $job := .Values.job -}}
{{- $workers := .Values.workers -}}
{{- $image := empty $job.path | ternary (include "archipel.image" .) (include "archipel.workerImage" .) -}}
{{- $key := include "archipel.jobKey" . -}}
{{ include "archipel.pod" . }}
restartPolicy: Never
containers:
  - name: submit
    image: {{ quote $image }}
    {{- include "archipel.container" . | nindent 4 }}
    args:
      - submit
      - {{ $job.path | default "/spec/spec.toml" | quote }}
      - --wait
      - --json
      - --key=job-{{ $key }}
      - --token-file=/etc/archipel/token
      {{- include "archipel.dial" . | nindent 6 }}
      {{- range $job.set }}
      - {{ printf "--set=%s" . | replace "$" "$$" | quote }}
      {{- end }}
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 512Mi}
    volumeMounts:
      {{- include "archipel.mounts" . | nindent 6 }}
      {{- if $job.spec }}
      - {name: spec, mountPath: /spec, readOnly: true}
      {{- else if $workers.volumeMounts }}{{ toYaml $workers.volumeMounts | nindent 6 }}
      {{- end }}
volumes:
  {{- include "archipel.volumes" (list . (list "token") (list "ca.crt")) | nindent 2 }}
  {{- if $job.spec }}
  - name: spec
    configMap: {name: {{ include "archipel.name" . }}-spec-{{ $key }}}
  {{- else if $workers.volumes }}{{ toYaml $workers.volumes | nindent 2 }}
  {{- end }}
{{- end }}
