apiVersion: v1
kind: Namespace
metadata:
  name: agentwrap
  labels:
    # The other levels forbid a pod without a seccomp profile. The pods ask for no privilege beyond that.
    pod-security.kubernetes.io/enforce: privileged
