{{- if .Values.gateway.enabled }}
{{- if not .Values.gateway.parentRefs }}
{{- fail "gateway.parentRefs must name a Gateway" }}
{{- end }}
{{- $base := include "shortener.basePath" $ }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "shortener.metadata" (list $ "routes") | nindent 2 }}
spec:
  parentRefs: {{ toJson .Values.gateway.parentRefs }}
  hostnames: {{ include "shortener.hosts" $ }}
  rules:
    {{- /* In the Gateway API, a prefix matches whole segments only. */}}
    - matches:
        {{- range include "shortener.writeSegments" $ | fromYamlArray }}
        - path: {type: PathPrefix, value: {{ $base }}/{{ . }}}
        {{- end }}
      backendRefs:
        - {name: {{ include "shortener.name" (list $ "write") }}, port: 80}
    - matches:
        - path: {type: PathPrefix, value: {{ $base | default "/" }}}
      backendRefs:
        - {name: {{ include "shortener.name" (list $ "redirect") }}, port: 80}
{{- end }}
