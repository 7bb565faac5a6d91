{{- define "plangate.name" -}}
{{- ternary .Release.Name (printf "%s-plangate" .Release.Name) (contains "plangate" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "plangate.selector" -}}
app.kubernetes.io/name: plangate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "plangate.metadata" -}}
name: {{ include "plangate.name" . }}
labels:
  {{- include "plangate.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}
