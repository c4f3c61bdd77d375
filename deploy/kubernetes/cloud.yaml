# Two replicas of the cloud, with TLS and a token. They need, in the same namespace:
#   kubectl create secret tls placebits-tls --cert server.pem --key server.key
#   kubectl create secret generic placebits-token --from-file token=token.txt
#   a PersistentVolumeClaim named placebits-index that holds an index and that every replica can read

apiVersion: apps/v1
kind: Deployment
metadata:
  name: placebits-cloud
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: placebits-cloud}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placebits-cloud}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cloud
          image: placebits:0.1.0 # built from deploy/Dockerfile, in a registry of yours
          args:
            - serve
            - cloud
            - /index
            - --listen=0.0.0.0:50051
            - --metrics=0.0.0.0:9090
            - --workers=2
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            - --token-file=/secrets/token/token
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # Kubernetes' gRPC probe has no TLS. The port opens only once a worker is warm.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 5
          lifecycle:
            preStop: # until the Service has stopped sending new connections
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: index, mountPath: /index, readOnly: true}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: token, mountPath: /secrets/token, readOnly: true}
            - {name: cache, mountPath: /var/cache/placebits}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: index
          persistentVolumeClaim: {claimName: placebits-index, readOnly: true}
        - name: tls
          secret: {secretName: placebits-tls}
        - name: token
          secret: {secretName: placebits-token}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: placebits-cloud
spec:
  selector: {app.kubernetes.io/name: placebits-cloud}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: placebits-cloud
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: placebits-cloud}
