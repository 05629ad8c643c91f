# Six replicas that Ballast spreads over physical hosts. `schedulerName` is the only line that is new.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 6
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      schedulerName: ballast
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.37
          command: [busybox, httpd, -f, -p, "8080"]
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
