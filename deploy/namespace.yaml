apiVersion: v1
kind: Namespace
metadata:
  name: ballast-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
