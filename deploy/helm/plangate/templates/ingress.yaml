{{- if .Values.ingress.enabled -}}
{{- $host := required "Set ingress.host" .Values.ingress.host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "plangate.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range list "/webhooks" "/gitlab/hold" }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "plangate.name" $ }}
                port: { name: http }
          {{- end }}
{{- end }}
