# Behind a company's proxy, on a network whose DNS knows only inside names.
listen: 127.0.0.1:8115
data_dir: ./data
browser:
  trusted_authorities: [company-root.pem]
egress:
  dns_servers: [10.0.0.2, 10.0.0.3]
  hosts:
    wiki.corp.example: [10.0.0.9, 10.0.0.10]
  proxy:
    url: http://proxy.corp.example:3128
    credentials_env: PROXY_CREDENTIALS
    bypass: [corp.example, 10.0.0.0/8]
    by_name: [supplier.example, common-cdns]
agents:
  buyer:
    policy:
      allow_domains: [supplier.example, wiki.corp.example]
      allow_private: ["wiki.corp.example:443"]
      resource_domains: [common-cdns]
