# A support agent that looks orders up freely, but refunds only on a person's say-so.
systemPrompt: |
  You work at the refund desk of {{shop}}. Today is {{today}}.
  Look an order up before you refund it. Refund only what the user asks for, and never more than
  is refundable. A person reviews every refund before it is paid, so do not ask for confirmation
  yourself. Answer in one or two sentences.
promptVars:
  shop: Juniper Outfitters

model:
  # Takes a provider whose key is set, else a running Ollama, else a model on this machine.
  # The script stands in only if none of them can be had.
  provider: auto
  script: script.yaml

agent:
  starters: ["Please refund order A17 in full."]

mcpTools:
  - name: shop
    transport: stdio
    command: ${SAYSO_PYTHON}
    args: [shop.py]

safety:
  approval:
    mode: selected
    tools: ["refund_*"]
