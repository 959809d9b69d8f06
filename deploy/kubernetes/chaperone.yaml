listen: 0.0.0.0:8115
public_url: http://chaperone.chaperone.svc:8115    # or your ingress's; any other host name is refused
data_dir: /var/lib/chaperone
database_url: postgres://chaperone@postgres.chaperone.svc:5432/chaperone
owner_token_env: OWNER_TOKEN
login_key_env: LOGIN_KEY
log_format: json
trace_retention: 90days
node:
  url_env: NODE_URL
  drain_time: 20m    # a session's whole lifetime, so that a rollout cuts none short
browser:
  isolation: namespace    # fail, rather than fall back to flags
  max_sessions: 20
  session_lifetime: 20m
agents:
  default:
    token_env: AGENT_TOKEN
    policy:
      allow_domains: [example.com]
      resource_domains: [common-cdns]
