# An edge, for programs in the cluster that have photos. It asks the cloud of cloud.yaml, whose
# certificate must be valid for the name placebits-cloud. It needs the cloud's token, and:
#   kubectl create configmap placebits-cloud-ca --from-file ca.pem
#   kubectl create secret tls placebits-edge-tls --cert edge.pem --key edge.key
#   kubectl create secret generic placebits-edge-token --from-file token=edge-token.txt

apiVersion: apps/v1
kind: Deployment
metadata:
  name: placebits-edge
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: placebits-edge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placebits-edge}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: edge
          image: placebits:0.1.0 # built from deploy/Dockerfile, in a registry of yours
          args:
            - serve
            - edge
            - --listen=0.0.0.0:50052
            - --metrics=0.0.0.0:9090
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            - --token-file=/secrets/token/token
            - --cloud=placebits-cloud:50051
            - --cloud-ca=/secrets/cloud-ca/ca.pem
            - --cloud-token-file=/secrets/cloud-token/token
          ports:
            - {name: grpc, containerPort: 50052}
            - {name: metrics, containerPort: 9090}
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
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: token, mountPath: /secrets/token, readOnly: true}
            - {name: cloud-ca, mountPath: /secrets/cloud-ca, readOnly: true}
            - {name: cloud-token, mountPath: /secrets/cloud-token, readOnly: true}
            - {name: cache, mountPath: /var/cache/placebits}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: placebits-edge-tls}
        - name: token
          secret: {secretName: placebits-edge-token}
        - name: cloud-ca
          configMap: {name: placebits-cloud-ca}
        - name: cloud-token
          secret: {secretName: placebits-token}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: placebits-edge
spec:
  selector: {app.kubernetes.io/name: placebits-edge}
  ports:
    - {name: grpc, port: 50052, targetPort: grpc}
