{{- if .Values.ingress.enabled }}
{{- $isNginx := eq .Values.ingress.controller "ingress-nginx" }}
{{- $annotations := dict }}
{{- if $isNginx }}
  {{- /* The defaults of ingress-nginx are too small: 1 MB for a body and 4 KB for a reply's headers. */}}
  {{- range $name, $value := dict "proxy-body-size" "64m" "proxy-buffer-size" "16k" "proxy-buffers-number" "4" "proxy-busy-buffers-size" "32k" }}
    {{- $_ := set $annotations (print "nginx.ingress.kubernetes.io/" $name) $value }}
  {{- end }}
{{- end }}
{{- $backend := "{service: {name: %s, port: {name: http}}}" }}
{{- $write := printf $backend (include "shortener.name" (list $ "write")) }}
{{- $redirect := printf $backend (include "shortener.name" (list $ "redirect")) }}
{{- $base := include "shortener.basePath" $ }}
{{- $tiersByIngress := dict "routes" (list "write" "redirect") }}
{{- /* Traefik ranks rules by the length of their text, which puts the prefix /s/ above the exact
       path /s/urls. A priority overrides that, but only for a whole Ingress. */}}
{{- if and $base (eq .Values.ingress.controller "traefik") }}
  {{- $tiersByIngress = dict "routes" (list "redirect") "write-routes" (list "write") }}
{{- end }}
{{- range $name, $tiers := $tiersByIngress }}
{{- $own := eq $name "write-routes" | ternary (dict "traefik.ingress.kubernetes.io/router.priority" "1000") dict }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "shortener.metadata" (list $ $name) | nindent 2 }}
  annotations: {{ mergeOverwrite (deepCopy $annotations) $.Values.ingress.annotations $own | toJson }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $.Values.ingress.tlsSecret }}
  tls:
    - secretName: {{ quote . }}
      hosts: {{ include "shortener.hosts" $ }}
  {{- end }}
  rules:
    {{- range include "shortener.hosts" $ | fromJsonArray }}
    - host: {{ quote . }}
      http:
        paths:
          {{- if has "write" $tiers }}
          {{- range include "shortener.writeSegments" $ | fromYamlArray }}
          {{- if and $isNginx (contains "." .) }}
          {{- /* ingress-nginx refuses a dot in any other type of path. */}}
          - {path: {{ $base }}/{{ . }}, pathType: ImplementationSpecific, backend: {{ $write }}}
          {{- else }}
          {{- /* To some controllers, the prefix /api without its slash would match /apiary. */}}
          - {path: {{ $base }}/{{ . }}, pathType: Exact, backend: {{ $write }}}
          - {path: {{ $base }}/{{ . }}/, pathType: Prefix, backend: {{ $write }}}
          {{- end }}
          {{- end }}
          {{- end }}
          {{- if has "redirect" $tiers }}
          {{- if $base }}
          {{- /* Only the base path is routed, since the rest of the host belongs to another site. */}}
          - {path: {{ $base }}, pathType: Exact, backend: {{ $redirect }}}
          - {path: {{ $base }}/, pathType: Prefix, backend: {{ $redirect }}}
          {{- else }}
          {{- /* This rule has no path, since Traefik would rank the prefix / above the exact path /urls. */}}
          - {pathType: ImplementationSpecific, backend: {{ $redirect }}}
          {{- end }}
          {{- end }}
    {{- end }}
{{- end }}
{{- end }}
