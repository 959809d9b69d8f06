# kubectl apply -k deploy/kubernetes; docs/nodes.md says what to set first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chaperone
labels:
  - pairs: {app.kubernetes.io/name: chaperone}
resources: [namespace.yaml, deployment.yaml, service.yaml, network-policy.yaml]
configMapGenerator:
  - name: chaperone
    files: [chaperone.yaml]
images:
  - {name: chaperone, newName: chaperone, newTag: 0.1.0}    # your registry's copy of the Dockerfile's image
