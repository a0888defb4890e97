# The simulation's invoices. `number` is not unique, so that only its sequence keeps a number from being repeated.
models:
  - code: payer
    read_permission: billing.invoice.read
    fields:
      - { code: name, type: string, required: true, unique: true }
      - { code: owner, type: user, default: $user, indexed: true }
      - { code: billed, type: integer, default: 0 }

  - code: invoice
    read_permission: billing.invoice.read
    visible:
      where: [{ field: payer.owner, op: eq, value: $user }]
      unless_permission: billing.everyone.read
    fields:
      - { code: number, type: string }
      - { code: payer, type: reference, model: payer, required: true }
      - { code: cents, type: integer }

  - code: charge
    read_permission: billing.invoice.read
    fields:
      - { code: invoice, type: reference, model: invoice, required: true }
      - { code: cents, type: integer, required: true }

commands:
  - code: payer.save
    model_code: payer
    execution_config: { type: upsert, permissions: [billing.invoice.write], match: [name], input_fields: [name] }

  - code: invoice.issue
    model_code: invoice
    execution_config:
      type: create
      permissions: [billing.invoice.write]
      input_fields: [payer]
      parameters:
        - { code: charges, type: list, required: true, fields: [{ code: cents, type: integer, required: true }] }
      set:
        number: { sequence: "{seq}", gapless: true }
        cents: { sum: $item.cents, over: $input.charges }
      effects:
        - { for_each: $input.charges, create: charge, set: { invoice: $record.id, cents: $item.cents } }
        - { update: $record.payer, set: { billed: { add: [$target.billed, $record.cents] } } }

  - code: invoice.drop_charges
    model_code: invoice
    execution_config:
      type: update
      permissions: [billing.invoice.write]
      effects:
        - { for_each: { model: charge, by: invoice }, delete: $item }

roles:
  - { code: biller, permissions: [billing.invoice.*] }
