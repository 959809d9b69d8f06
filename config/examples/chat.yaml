# An agent whose holds go to the owner's phone and to a team's channel. The first decision counts.
listen: 127.0.0.1:8115
data_dir: ./data
chat:
  phone:
    telegram:
      token_env: TELEGRAM_TOKEN
      chat: 123456789
      deciders: [123456789]
  team:
    slack:
      token_env: SLACK_BOT_TOKEN
      app_token_env: SLACK_APP_TOKEN
      channel: C0123456789
      deciders: [U0123456789]
agents:
  shopper:
    chat: [phone, team]
    policy:
      allow_domains: [shop.example]
      resource_domains: [common-cdns]
