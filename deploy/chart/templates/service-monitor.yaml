{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "archipel.metadata" (list . "coordinator" "") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "archipel.selector" (list . "coordinator") | nindent 6 }}
  endpoints:
    - port: http
      scheme: {{ include "archipel.scheme" . }}
      authorization:
        credentials: {name: {{ include "archipel.readerSecret" . | quote }}, key: token}
      {{- with .Values.tls.existingSecret }}
      tlsConfig:
        serverName: {{ include "archipel.host" $ }}
        ca:
          secret: {name: {{ . }}, key: ca.crt}
      {{- end }}
{{- end }}
