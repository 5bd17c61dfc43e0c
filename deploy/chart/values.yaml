# What short URLs start with, such as https://sho.example. If it has a path, only that part of
# the host is routed.
baseUrl: ""

# Other hosts that have short links, in lower-case ASCII. Each is routed, and ingress.tlsSecret must cover it.
domains: []

# Hosts that are only routed, for the domains that you add in the web app or by the API. A wildcard,
# such as "*.links.example", routes future ones too. ingress.tlsSecret must cover each.
extraHosts: []

# Lets write pods connect to links' destinations, for titles, cards and checks. The network policy then
# opens every TCP port of networkPolicy.webhookTo, since a port that it closed would look like a dead link.
fetchDestinations: false

image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # By default, the chart's appVersion. Give each build a tag of its own, or no pod is replaced.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of the Secrets that hold the registry's credentials.
  pullSecrets: []

# A Secret that you make, and the names of its keys. The chart holds no secret itself.
secret:
  name: shortener
  keys:
    adminKey: admin-key
    # The next three keys are ignored with cloudnativePg.enabled. The Secret may lack the replica URL.
    databaseUrl: database-url
    redirectDatabaseUrl: database-url
    replicaUrl: replica-url
    # The URL of a Redis that you run yourself. The Secret may lack it.
    redisUrl: redis-url
    # The password for redis.enabled. Use only letters and digits, as it goes into a URL.
    redisPassword: redis-password
    # The URL of a ClickHouse for the detail of clicks, which only the write tier gets. The Secret may
    # lack it. Add its port to networkPolicy.storePorts.
    clickhouseUrl: clickhouse-url
    # The client secret for oidc.issuer, which only the write tier gets. For a public client, the
    # Secret may lack it.
    oidcClientSecret: oidc-client-secret

# Single sign-on by OpenID Connect, which docs/sso.md explains. Each value sets the write tier's flag
# of the same name, such as --oidc-client-id. An empty value leaves the flag's default.
oidc:
  # This turns single sign-on on. It must equal the provider's issuer exactly, with any final slash.
  issuer: ""
  clientId: ""
  # The scopes besides openid. By default, email and profile.
  scopes: []
  groupsClaim: ""
  allowedDomains: []
  allowedGroups: []
  editorGroups: []
  adminGroups: []
  # Entries of the form GROUP=TEAM:ROLE, such as marketing=campaigns:editor.
  teams: []
  # Durations, such as 12h and 30d.
  signInLifetime: ""
  keyLifetime: ""
  # This sets --no-passwords.
  noPasswords: false
  # This sets SSL_CERT_FILE, for a provider with a private certificate authority. The file, which comes
  # from files.configMaps, replaces the image's authorities for all of the write tier's connections.
  caFile: ""

# Flags for both tiers, without their dashes: {trusted-proxies: 10.0.0.0/8, cache-ttl: 12h}
settings:
  workers: 2

# Secrets and ConfigMaps whose keys appear as files in /etc/shortener, such as a CA certificate.
files:
  secrets: []
  configMaps: []

# The address that pods listen on. In an IPv6 cluster, "[::]".
listenAddress: 0.0.0.0

# How long a stopping pod keeps serving, so that every load balancer stops sending to it first.
drainSeconds: 15

redirect:
  # Flags for this tier alone.
  settings: {}
  port: 8080
  opsPort: 9080
  # Without autoscaling, minReplicas is the number of pods.
  autoscaling: true
  minReplicas: 3
  maxReplicas: 12
  targetCpuPercent: 60
  resources:
    requests: {cpu: 500m, memory: 192Mi}
    limits: {memory: 384Mi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  serviceAnnotations: {}

write:
  settings: {}
  port: 8081
  opsPort: 9081
  autoscaling: true
  minReplicas: 2
  maxReplicas: 4
  targetCpuPercent: 70
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  serviceAnnotations: {}

# Migrates the database in a Job before each upgrade, and stops the upgrade if that fails. At the
# first install, or if this is false, the write pods migrate as they start.
migrationJob: true

ingress:
  enabled: false
  className: ""
  # "ingress-nginx" adds the annotations and the path type that ingress-nginx needs. "traefik" gives
  # the write tier's routes priority, which Traefik needs when baseUrl has a path.
  controller: other
  annotations: {}
  # A Secret with the certificate.
  tlsSecret: ""

gateway:
  enabled: false
  # The Gateways that the HTTPRoute attaches to: [{name: public, namespace: gateways}]
  parentRefs: []

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the public ports. Empty means anyone.
  publicFrom: []
  # NetworkPolicy peers that may reach the operations ports, which serve /metrics. By default, any
  # pod in the cluster. Empty means nobody.
  metricsFrom:
    - namespaceSelector: {}
  # Pods may connect to DNS and to these TCP ports.
  storePorts: [5432, 6379, 26379]
  # With oidc.issuer, write pods may also connect to these TCP ports. For a provider in the cluster,
  # give the port of its pods, not that of its Service.
  oidcPorts: [443]
  # NetworkPolicy peers to which oidcPorts is limited. Empty means any address, since a policy
  # cannot name a host.
  oidcTo: []
  # Write pods may send webhooks to these TCP ports. Empty means that they can send none.
  webhookPorts: [443]
  # NetworkPolicy peers to which webhookPorts is limited: by default, the public internet. Add any
  # network that you name in SHORTENER_OUTBOUND_ALLOW.
  webhookTo:
    - ipBlock:
        cidr: 0.0.0.0/0
        except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    - ipBlock: {cidr: "2000::/3"}

# A PostgreSQL cluster. It needs the CloudNativePG operator, 1.28 or later.
cloudnativePg:
  enabled: false
  # Pinned, so that a newer operator cannot switch to a major version that cannot restore old backups.
  image: ghcr.io/cloudnative-pg/postgresql:17-standard-trixie
  instances: 3
  # In the format of a CloudNativePG Cluster's affinity, which also holds nodeSelector and tolerations.
  affinity:
    topologyKey: topology.kubernetes.io/zone
  # Such as eks.amazonaws.com/role-arn, for backups without a credentialsSecret.
  serviceAccountAnnotations: {}
  storage:
    size: 100Gi
  resources:
    requests: {cpu: "2", memory: 8Gi}
    limits: {memory: 8Gi}
  parameters:
    max_connections: 320
    shared_buffers: 2GB
    max_wal_size: 8GB
  # A kubernetes.io/basic-auth Secret for the role shortener_redirect, which cannot change links.
  # Its password must be letters and digits. Without it, both tiers connect as the owner.
  redirectSecret: ""
  # Backups need the Barman Cloud plugin.
  backups:
    enabled: false
    # Such as s3://bucket/shortener. For object storage other than Amazon S3, give endpointUrl too.
    destinationPath: ""
    endpointUrl: ""
    # A Secret with ACCESS_KEY_ID and ACCESS_SECRET_KEY. Without it, the pod's IAM role is used.
    credentialsSecret: ""
    # A cron expression with six fields, the first of which is seconds.
    schedule: "0 0 3 * * *"
    retention: 30d
    # To start a new release from an earlier release's backups, the name of that release's Cluster.
    restoreFrom: ""
    # The RFC 3339 time to restore to. By default, the latest that the backups reach.
    restoreToTime: ""

# One Redis with allkeys-lru and no disk. Shortener keeps working while it is down.
redis:
  enabled: false
  image: redis:7.4-alpine
  maxMemory: 1gb
  resources:
    requests: {cpu: 250m, memory: 1536Mi}
    limits: {memory: 1536Mi}
  nodeSelector: {}
  tolerations: []

monitoring:
  # A ServiceMonitor, a PrometheusRule, and a PodMonitor for CloudNativePG. They need the Prometheus Operator.
  enabled: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
  # Where docs/runbooks.md can be read. Alerts link there.
  runbookUrl: ""
  # Puts the Grafana dashboard in a ConfigMap that Grafana's sidecar picks up.
  dashboard: false
