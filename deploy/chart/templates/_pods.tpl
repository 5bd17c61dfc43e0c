{{/* What the "restricted" Pod Security level asks of a pod. */}}
{{- define "shortener.restrictedPod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "shortener.restrictedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The spec of a pod that runs Shortener's image, without its containers. Takes (list $ TIER). */}}
{{- define "shortener.pod" -}}
{{- $ := first . }}
{{- $tier := get $.Values (last .) -}}
{{ include "shortener.restrictedPod" $ }}
nodeSelector: {{ toJson $tier.nodeSelector }}
tolerations: {{ toJson $tier.tolerations }}
volumes:
  # An .xlsx export is assembled in temporary files here.
  - {name: tmp, emptyDir: {sizeLimit: 2Gi}}
  - name: files
    projected:
      sources:
        {{- if $.Values.cloudnativePg.enabled }}
        - secret:
            name: {{ include "shortener.name" (list $ "db") }}-ca
            items: [{key: ca.crt, path: database-ca.crt}]
        {{- end }}
        {{- range $.Values.files.secrets }}
        - secret: {name: {{ quote . }}}
        {{- end }}
        {{- range $.Values.files.configMaps }}
        - configMap: {name: {{ quote . }}}
        {{- end }}
{{- end }}

{{- define "shortener.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | include "shortener.text" }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "shortener.restrictedContainer" . }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: files, mountPath: /etc/shortener, readOnly: true}
{{- end }}
