# What `provider: scripted` plays in place of a model. The first turn whose pattern matches is used.
turns:
  - when: 'refund.*\b(?P<order>[A-Z]\d+)\b'
    replies:
      - say: Let me look that order up.
        call: [{tool: lookup_order, args: {order_id: "{{order}}"}}]
      - call: [{tool: refund_order, args: {order_id: "{{order}}", reason: Asked for by the customer}}]
      - say: "Here is how the refund went: {{result}}"

  - when: '\b(?P<order>[A-Z]\d+)\b'
    replies:
      - call: [{tool: lookup_order, args: {order_id: "{{order}}"}}]
      - say: "{{result}}"

  - replies:
      - say: I am a script, not a model. Ask me to look up or refund order A17, B42 or C03.
