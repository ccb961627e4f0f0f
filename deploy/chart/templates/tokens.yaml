{{- if not .Values.tokens.existingSecret }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "archipel.tokenSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "archipel.metadata" (list . "coordinator" "-tokens") | nindent 2 }}
data:
  {{- range list "token" "worker-token" }}
  {{ . }}: {{ dig "data" . (randAlphaNum 43 | b64enc) $kept }}
  {{- end }}
{{- end }}
{{- with include "archipel.trimmedToken" . }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "archipel.metadata" (list $ "coordinator" "-trimmed-token") | nindent 2 }}
data:
  token: {{ b64enc . | quote }}
{{- end }}
