# A second wall behind the gateway's own address guard. Each `allow_private` entry needs a rule here too.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chaperone
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: chaperone}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: chaperone}
        # Give this label to the namespaces of your agents, your ingress controller and Prometheus.
        - namespaceSelector:
            matchLabels: {chaperone-client: "true"}
      ports:
        - {port: 8115}
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: chaperone}
      ports:
        - {port: 8115}
    # Your PostgreSQL. For one outside the cluster, use an ipBlock.
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: postgres}
      ports:
        - {port: 5432}
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # Sites and chat services.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16, 198.18.0.0/15]
        - ipBlock:
            cidr: 2000::/3
      ports:
        - {port: 80}
        - {port: 443}
