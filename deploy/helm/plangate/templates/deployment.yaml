{{- $postgresql := .Values.postgresql.existingSecret -}}
{{- if and (gt (int .Values.replicas) 1) (not $postgresql) -}}
{{- fail "Several replicas cannot share SQLite: set postgresql.existingSecret, or replicas to 1" -}}
{{- end -}}
{{- if and $postgresql (not .Values.existingSecret) -}}
{{- fail "With PostgreSQL no volume keeps the credentials that /setup creates: set existingSecret" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "plangate.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: {{ if $postgresql }}RollingUpdate{{ else }}Recreate{{ end }}
  selector:
    matchLabels:
      {{- include "plangate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plangate.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # They would add PLANGATE_* variables of their own.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: plangate
          image: "{{ required "Set image.repository to where you pushed the image built from deploy/Dockerfile" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - { name: http, containerPort: 8080 }
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          {{- if or $postgresql .Values.env }}
          env:
            {{- with $postgresql }}
            - name: PLANGATE_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: {{ quote $.Values.postgresql.key }} }
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - name: {{ quote $name }}
              {{- /* `quote` alone writes a large number, such as an App's id, as 1.234567e+06. */}}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          {{- end }}
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          {{- if $postgresql }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "plangate.name" .) | quote }}
          {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
