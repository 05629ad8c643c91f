"""Ballast beside kube-scheduler, on a real control plane."""
