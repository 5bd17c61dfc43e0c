{{- range $name, $binary := dict "redirect" "redirect-read" "write" "shortener-write" }}
{{- $part := list $ $name }}
{{- $tier := get $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
spec:
  {{- if not $tier.autoscaling }}
  replicas: {{ $tier.minReplicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "shortener.selector" $part | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels:
        {{- include "shortener.labels" $part | nindent 8 }}
      {{- /* Without this annotation, the cluster autoscaler would keep any node that has a pod with an emptyDir. */}}
      {{- $evictable := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" }}
      annotations: {{ merge dict $tier.podAnnotations $evictable | toJson }}
    spec:
      {{- include "shortener.pod" $part | nindent 6 }}
      {{- /* After the drain delay, a pod needs up to 15 s for open requests and 10 s to send its last clicks. */}}
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 30 }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "shortener.selector" $part | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $name }}
          command: [{{ $binary }}]
          {{- include "shortener.container" $ | nindent 10 }}
          env:
            {{- include "shortener.variables" $part | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ $tier.port }}}
            - {name: ops, containerPort: {{ $tier.opsPort }}}
          {{- /* A write pod answers nothing until it has migrated. */}}
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          {{- /* This probe uses the public port, because cloud load balancers copy their health check from there. */}}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources: {{ toJson $tier.resources }}
{{- end }}
