# For a client of Gull's /exec and /exec_batch, which expects every site and every command.
# The address guard and the write gate stay on. With `script` or `routes`, each write waits
# for the owner unless a rule allows it, so drop what the client does not use.
listen: 127.0.0.1:8115
data_dir: ./data
agents:
  gull:
    token_env: GULL_TOKEN
    policy:
      allow_domains: ["*"]
      on_outside: stay
      capabilities: [script, storage, routes, fill_secrets]
