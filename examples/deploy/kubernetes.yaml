# A service with the default budgets of lifecycle.Config and fx. Put in your own
# name, image and variables. docs/deploying.md explains the numbers. Needs Kubernetes 1.27 or later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    # A revision that never gets ready takes no old replica away.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      # Above fx.StopTimeout. DrainDelay does the work of a preStop sleep.
      terminationGracePeriodSeconds: 30
      # With the container's own, this passes the Pod Security level "restricted".
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop
          # Build the revision into the image, as ENV SERVICE_VERSION. A value set
          # here would stay the old one after kubectl set image.
          image: registry.example.com/shop:4f2a9c1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          # kubectl describe pod then shows why a start failed.
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: ADDR, value: ":8080"} # main passes this to lifecycle.Config.Addr
            - {name: ADMIN_ADDR, value: ":9090"} # and this to admin.Config.Addr
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          # Covers fx.New, during which nothing listens. The other probes wait for
          # it, so a longer period would delay every new replica.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 150
          # Slow to act, since a restart costs capacity.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 2
            failureThreshold: 6
          # The period times the threshold must stay below DrainDelay.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 3
          resources:
            requests: {cpu: 100m, memory: 128Mi}
---
# Traffic alone: the admin port has no authentication.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shop
spec:
  maxUnavailable: 1
  # Pods that cannot start during an outage must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: shop}
