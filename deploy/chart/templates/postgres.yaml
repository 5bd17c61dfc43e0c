{{- with .Values.cloudnativePg }}
{{- if .enabled }}
{{- $part := list $ "db" }}
{{- $name := include "shortener.name" $part }}
{{- $plugin := "barman-cloud.cloudnative-pg.io" }}
{{- if and .backups.restoreFrom (or (not .backups.enabled) (eq .backups.restoreFrom $name)) }}
{{- fail "cloudnativePg.backups.restoreFrom needs backups.enabled, and a release with a new name" }}
{{- end }}
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
  annotations:
    {{- /* Uninstalling the release must not delete the links. */}}
    helm.sh/resource-policy: keep
spec:
  instances: {{ .instances }}
  imageName: {{ quote .image }}
  {{- /* Shortener never closes an idle connection, so waiting for clients to leave only delays a shutdown. */}}
  smartShutdownTimeout: 5
  {{- with .serviceAccountAnnotations }}
  serviceAccountTemplate: {metadata: {annotations: {{ toJson . }}}}
  {{- end }}
  storage: {{ toJson .storage }}
  resources: {{ toJson .resources }}
  affinity: {{ toJson .affinity }}
  postgresql:
    parameters:
      {{- range $parameter, $value := .parameters }}
      {{ $parameter }}: {{ include "shortener.text" $value | quote }}
      {{- end }}
    {{- /* No link is acknowledged before a standby has it, and no standby is promoted that may lack one. */}}
    synchronous: {method: any, number: 1, dataDurability: required, failoverQuorum: true}
  bootstrap:
    {{- if .backups.restoreFrom }}
    recovery:
      source: earlier
      database: shortener
      owner: shortener
      {{- with .backups.restoreToTime }}
      recoveryTarget: {targetTime: {{ quote . }}}
      {{- end }}
  externalClusters:
    - name: earlier
      plugin:
        name: {{ $plugin }}
        parameters: {barmanObjectName: {{ $name }}, serverName: {{ quote .backups.restoreFrom }}}
    {{- else }}
    initdb:
      database: shortener
      owner: shortener
      dataChecksums: true
      {{- /* The role must exist before the first migration, which grants its privileges. */}}
      postInitSQL: [CREATE ROLE shortener_redirect]
    {{- end }}
  {{- with .redirectSecret }}
  managed:
    roles:
      - {name: shortener_redirect, login: true, passwordSecret: {name: {{ quote . }}}}
  {{- end }}
{{- with .backups }}
{{- if .enabled }}
  plugins:
    - name: {{ $plugin }}
      isWALArchiver: true
      parameters: {barmanObjectName: {{ $name }}}
---
apiVersion: barmancloud.cnpg.io/v1
kind: ObjectStore
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  retentionPolicy: {{ .retention }}
  configuration:
    destinationPath: {{ required "cloudnativePg.backups.destinationPath is required" .destinationPath | quote }}
    {{- with .endpointUrl }}
    endpointURL: {{ quote . }}
    {{- end }}
    s3Credentials:
      {{- with .credentialsSecret }}
      accessKeyId: {name: {{ quote . }}, key: ACCESS_KEY_ID}
      secretAccessKey: {name: {{ quote . }}, key: ACCESS_SECRET_KEY}
      {{- else }}
      inheritFromIAMRole: true
      {{- end }}
    wal: {compression: gzip}
    data: {compression: gzip}
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata:
  {{- include "shortener.metadata" $part | nindent 2 }}
spec:
  cluster: {name: {{ $name }}}
  schedule: {{ quote .schedule }}
  immediate: true
  method: plugin
  pluginConfiguration: {name: {{ $plugin }}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
