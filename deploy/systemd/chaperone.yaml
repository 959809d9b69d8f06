# /etc/chaperone/chaperone.yaml. The variables are set in /etc/chaperone/environment.
listen: 127.0.0.1:8115
data_dir: /var/lib/chaperone
owner_token_env: OWNER_TOKEN
agents:
  default:
    token_env: AGENT_TOKEN
    policy:
      resource_domains: [common-cdns]
