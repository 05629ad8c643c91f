apiVersion: v2
name: ballast
description: A Kubernetes secondary scheduler that spreads replicas across physical hosts
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [scheduler, high-availability, gpu]
