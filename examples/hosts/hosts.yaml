# Each physical host, and the nodes that run on it:
#   ballast labeller --provider static --hosts-file examples/hosts/hosts.yaml --dry-run
esx-1: [node-a, node-b]
esx-2: [node-c]
