# Only pods with the label agentwrap-client=true reach the servers, and the servers reach nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: agentwrap}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {agentwrap-client: "true"}
      ports:
        - {port: http}
