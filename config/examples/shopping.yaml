# An agent that shops on one site, for at most 200 dollars an order.
listen: 127.0.0.1:8115
data_dir: ./data
agents:
  shopper:
    policy:
      allow_domains: [shop.example]
      deny_domains: [accounts.shop.example]
      resource_domains: [common-cdns]
      max_total: {USD: 200}
      rules:
        - {match: "POST shop.example/wishlist/*", then: allow}
