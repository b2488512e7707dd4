# docs/install.md has the steps, and docs/scaling.md what several agents mean for dedupe and order.
apiVersion: v1
kind: Service
metadata:
  name: outboxd
spec:
  selector:
    app.kubernetes.io/name: outboxd
  ports:
    - name: ingest
      port: 3000
      targetPort: ingest
---
# Names each pod, as outboxd-0.outboxd-pods, even while it is full or draining.
apiVersion: v1
kind: Service
metadata:
  name: outboxd-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: outboxd
  ports:
    - name: ingest
      port: 3000
    - name: admin
      port: 3001
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: outboxd
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: outboxd
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: outboxd
data:
  outboxd.toml: |
    [storage]
    max_size = "8GiB"   # within the volume's 10Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: outboxd
spec:
  serviceName: outboxd-pods
  replicas: 2
  # A full pod is not ready, and must not keep the others from starting.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: outboxd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: outboxd
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "3001"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      # Or the Services would add variables named OUTBOXD_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: outboxd
      containers:
        - name: outboxd
          image: registry.example.com/outboxd:latest
          env:
            - name: OUTBOXD_CONFIG
              value: /etc/outboxd/outboxd.toml
          envFrom:
            - secretRef:
                name: outboxd
          ports:
            - name: ingest
              containerPort: 3000
            - name: admin
              containerPort: 3001
          # An hour, since recovering a damaged store reads all of it.
          startupProbe:
            httpGet: { path: /health, port: admin }
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: { path: /health, port: admin }
            timeoutSeconds: 5
          # Fails while the store is full or draining, which sends producers to the other pods.
          readinessProbe:
            httpGet: { path: /ready, port: ingest }
            periodSeconds: 2
          # Time for the Service to stop sending here.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { cpu: "2", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/outboxd
            - name: config
              mountPath: /etc/outboxd
      volumes:
        - name: config
          configMap:
            name: outboxd
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
