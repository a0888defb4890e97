# The app of the reports. It declares no query, so Aura keeps no running total.
models:
  - code: customer
    title_field: name
    read_permission: sales.sale.read
    fields:
      - { code: name, type: string }
      - { code: country, type: string }
  - code: sale
    read_permission: sales.sale.read
    fields:
      - { code: number, type: string }
      - { code: customer, type: reference, model: customer }
      - { code: day, type: date, indexed: true }
      - { code: status, type: enum, values: [open, done], indexed: true }
      - { code: channel, type: string }
      - { code: quantity, type: integer }
      - { code: amount, type: decimal, scale: 2 }
commands:
  - code: customer.create
    model_code: customer
    execution_config: { type: create, permissions: [sales.sale.write], input_fields: [name, country] }
  - code: sale.create
    model_code: sale
    execution_config:
      type: create
      permissions: [sales.sale.write]
      input_fields: [number, customer, day, status, channel, quantity, amount]
