{{/* Each template in this file takes (list $ PART), where PART is a component, such as "write" or "db". */}}

{{/* A component's name. It is cut short to leave room for the suffixes that CloudNativePG and Jobs add. */}}
{{- define "shortener.name" -}}
{{- $release := (first .).Release.Name -}}
{{- $base := contains "shortener" $release | ternary $release (print $release "-shortener") -}}
{{ $base | trunc 40 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "shortener.selector" -}}
app.kubernetes.io/name: shortener
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "shortener.labels" -}}
{{ include "shortener.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "shortener.metadata" -}}
name: {{ include "shortener.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "shortener.labels" . | nindent 2 }}
{{- end }}
