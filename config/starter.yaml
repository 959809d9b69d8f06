# yaml-language-server: $schema=chaperone.schema.json
#
# Check this file with `chaperone policy check`, and the machine with `chaperone doctor`.
# A running gateway takes up changes under `agents` by itself. Relative paths start at this folder.

listen: 127.0.0.1:8115
# The trace, the approvals, the saved logins and the agents' workspaces.
data_dir: ./data

agents:
  default:
    policy:
      # The sites that the agent may visit and write to, each with its subdomains.
      # Without this key, each session is bound to the first site that it opens.
      # allow_domains: [shop.example]

      # Hosts that pages may load scripts, styles, fonts and images from.
      # `common-cdns` is a built-in list of public library and font hosts.
      resource_domains: [common-cdns]

      # Never reached, whatever else is allowed or approved.
      # deny_domains: [accounts.shop.example]

      # Private addresses are refused. Name each one that the agent needs.
      # allow_private: ["localhost:3000"]

      # A purchase above this is refused without asking you.
      # max_total: {USD: 200}

      # Anything final waits for your approval. A rule can allow, hold or deny a request outright.
      # rules:
      #   - {match: "POST shop.example/wishlist/*", then: allow}

# To be asked on your phone, also add `chat: [phone]` to the agent.
# chat:
#   phone:
#     telegram: {token_env: TELEGRAM_TOKEN, chat: 123456789, deciders: [123456789]}

# Behind a company's proxy:
# egress:
#   proxy: {url: "http://proxy.corp.example:3128", credentials_env: PROXY_CREDENTIALS}
