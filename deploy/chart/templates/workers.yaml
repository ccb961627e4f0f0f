{{- $workers := .Values.workers -}}
{{- $selector := include "archipel.selector" (list . "worker") -}}
{{- $resources := merge (deepCopy $workers.resources) (dict "requests" (pick $workers.resources.limits "cpu")) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "archipel.metadata" (list . "worker" "-worker") | nindent 2 }}
spec:
  {{- if eq (include "archipel.autoscaler" .) "none" }}
  replicas: {{ int $workers.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      {{- with $workers.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "archipel.pod" . | nindent 6 }}
      {{- include "archipel.placement" $workers }}
      # Shorter than a spot node's notice. A worker hands its episodes back and leaves at once.
      terminationGracePeriodSeconds: 10
      containers:
        # It opens no port and reconnects by itself, so it has no probes.
        - name: worker
          image: {{ include "archipel.workerImage" . | quote }}
          {{- include "archipel.container" . | nindent 10 }}
          args:
            - worker
            - --token-file=/etc/archipel/worker-token
            {{- include "archipel.dial" . | nindent 12 }}
            {{- range $workers.offers }}
            - {{ printf "--offer=%s" . | quote }}
            {{- end }}
          {{- with $workers.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
          volumeMounts:
            {{- include "archipel.mounts" . | nindent 12 }}
            {{- with $workers.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- include "archipel.volumes" (list . (list "worker-token") (list "ca.crt")) | nindent 8 }}
        {{- with $workers.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
