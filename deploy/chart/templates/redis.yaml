{{- if .Values.redis.enabled }}
{{- $part := list $ "redis" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
spec:
  replicas: 1
  {{- /* If two Redis pods ran at once, each would miss the edits that were written to the other. */}}
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "shortener.selector" $part | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "shortener.labels" $part | nindent 8 }}
    spec:
      {{- include "shortener.restrictedPod" $ | nindent 6 }}
      nodeSelector: {{ toJson .Values.redis.nodeSelector }}
      tolerations: {{ toJson .Values.redis.tolerations }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server]
          args:
            - --save
            - ""
            - --maxmemory
            - {{ .Values.redis.maxMemory }}
            - --maxmemory-policy
            - allkeys-lru
            - --requirepass
            - $(REDIS_PASSWORD)
          env:
            {{- include "shortener.fromSecret" (list "REDIS_PASSWORD" .Values.secret.name .Values.secret.keys.redisPassword false) | trim | nindent 12 }}
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          resources: {{ toJson .Values.redis.resources }}
          {{- include "shortener.restrictedContainer" $ | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
spec:
  selector:
    {{- include "shortener.selector" $part | nindent 4 }}
  ports: [{name: redis, port: 6379, targetPort: redis}]
{{- end }}
