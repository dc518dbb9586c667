# server-N.pool.agentwrap.svc is one server.
apiVersion: v1
kind: Service
metadata:
  name: pool
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: agentwrap}
  ports:
    - {name: http, port: 8765}
---
# any.agentwrap.svc is whichever a client first reached, for as long as it calls once a day.
apiVersion: v1
kind: Service
metadata:
  name: any
spec:
  selector: {app.kubernetes.io/name: agentwrap}
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400}
  ports:
    - {name: http, port: 8765}
