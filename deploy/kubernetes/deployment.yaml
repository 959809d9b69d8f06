apiVersion: apps/v1
kind: Deployment
metadata:
  name: chaperone
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: chaperone}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chaperone}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The preStop sleep, `node.drain_time`, and 30 seconds to finish.
      terminationGracePeriodSeconds: 1240
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Chromium's sandbox and each browser's own network need user namespaces, which RuntimeDefault forbids.
        # Better: a Localhost profile that is your runtime's default plus clone, unshare and chroot.
        seccompProfile: {type: Unconfined}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: chaperone}
      containers:
        - name: chaperone
          image: chaperone
          args: [serve, --config, /etc/chaperone/chaperone.yaml]
          ports:
            - {name: http, containerPort: 8115}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: NODE_URL
              value: http://$(POD_IP):8115    # with IPv6: http://[$(POD_IP)]:8115
          envFrom:
            - secretRef: {name: chaperone}    # PGPASSWORD, LOGIN_KEY, OWNER_TOKEN, AGENT_TOKEN
          # For `browser.max_sessions: 20`, at 150 MB a session.
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 2Gi}
            limits: {cpu: "4", memory: 4Gi, ephemeral-storage: 12Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # After a crash, a node waits 15 seconds to be sure that its predecessor is dead.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 30
          # Passes while the database is down: a restart would only end the sessions.
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # The Service needs a moment to stop sending new connections.
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: config, mountPath: /etc/chaperone, readOnly: true}
            - {name: data, mountPath: /var/lib/chaperone}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: chaperone}
        - name: data
          emptyDir: {sizeLimit: 5Gi}
        - name: tmp
          emptyDir: {sizeLimit: 5Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chaperone
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: chaperone}
