# The image's /etc/chaperone/chaperone.yaml. Mount your own over it.
listen: 0.0.0.0:8115
data_dir: /var/lib/chaperone
owner_token_env: OWNER_TOKEN
agents:
  default:
    token_env: AGENT_TOKEN
    policy:
      resource_domains: [common-cdns]
