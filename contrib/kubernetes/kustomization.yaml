apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agentwrap
resources: [namespace.yaml, servers.yaml, services.yaml, network.yaml]
images:
  - name: agentwrap
    newName: registry.example.org/agentwrap
    newTag: 0.2.0
