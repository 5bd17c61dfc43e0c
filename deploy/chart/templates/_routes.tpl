{{/* The first segments that belong to the write tier. This list never grows. */}}
{{- define "shortener.writeSegments" -}}
[shorten, urls, api, _, rest, yourls-api.php]
{{- end }}

{{- define "shortener.hosts" -}}
{{ prepend .Values.domains (urlParse .Values.baseUrl).hostname | uniq | toJson }}
{{- end }}

{{/* Nothing, or something like /s. */}}
{{- define "shortener.basePath" -}}
{{ (urlParse .Values.baseUrl).path | trimSuffix "/" }}
{{- end }}
