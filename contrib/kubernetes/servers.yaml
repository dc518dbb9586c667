# A sandbox lives in one server, so each needs a name that lasts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: server
spec:
  replicas: 3
  serviceName: pool
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: agentwrap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agentwrap}
    spec:
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: agentwrap
          image: agentwrap
          command: [agentwrap]
          args:
            - --serve=0.0.0.0:8765
            - --backend=kernel
            - --max-sandboxes=32
            - --pids=512
            - --server-name=any.$(NAMESPACE).svc
            - --server-name=$(POD).pool.$(NAMESPACE).svc
          env:
            - {name: HOME, value: /home/agentwrap}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: AGENTWRAP_API_TOKEN, valueFrom: {secretKeyRef: {name: agentwrap, key: token}}}
          ports:
            - {name: http, containerPort: 8765}
          # The port opens only once a trial sandbox has worked. Every route needs the token, which a probe cannot read.
          readinessProbe: {tcpSocket: {port: http}, periodSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The runtime's defaults forbid user namespaces, mounts and a new /proc. Each sandbox has its own filter.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          volumeMounts:
            - {name: home, mountPath: /home/agentwrap}
      volumes:
        - {name: home, emptyDir: {sizeLimit: 20Gi}}
