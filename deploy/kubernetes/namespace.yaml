apiVersion: v1
kind: Namespace
metadata:
  name: chaperone
  labels:
    # With a Localhost seccomp profile in deployment.yaml, `restricted` can be enforced.
    pod-security.kubernetes.io/enforce: privileged
