# Any pod serves any call, so there is no session affinity.
apiVersion: v1
kind: Service
metadata:
  name: chaperone
spec:
  selector: {app.kubernetes.io/name: chaperone}
  ports:
    - {name: http, port: 8115, targetPort: http}
