models:
  - code: payment
    read_permission: office.payment.read
    fields:
      - { code: amount, type: integer, required: true }
      - { code: memo, type: string }
      - { code: status, type: enum, values: [draft, approved, void], default: draft }

  - code: room
    read_permission: office.room.read
    fields:
      - { code: name, type: string }
      - { code: price, type: integer }
      - { code: is_open, type: boolean, default: true }

  - code: booking
    read_permission: office.room.read
    fields:
      - { code: room, type: reference, model: room, required: true }
      - { code: status, type: enum, values: [live, cancelled], default: live }
      - { code: guest, type: user }

  - code: account
    read_permission: office.account.read
    fields:
      - { code: balance, type: integer, default: 0 }
      - { code: last_number, type: integer, default: 0 }

  - code: entry
    read_permission: office.account.read
    fields:
      - { code: account, type: reference, model: account, required: true }
      - { code: amount, type: integer }
      - { code: number, type: integer }
      - { code: discount, type: integer, default: 0 }

  - code: folder
    read_permission: office.folder.read
    fields:
      - { code: name, type: string }

  - code: page
    read_permission: office.folder.read
    fields:
      - { code: folder, type: reference, model: folder, required: true, on_delete: cascade }
      - { code: body, type: text }

commands:
  - code: payment.create
    model_code: payment
    execution_config: { type: create, permissions: [office.payment.write], input_fields: [amount, memo] }
  - code: payment.edit
    model_code: payment
    execution_config:
      type: update
      permissions: [office.payment.write]
      input_fields: [amount]
      preconditions: [{ field: status, op: eq, value: draft, message: Only a draft can be edited. }]
  - code: payment.annotate
    model_code: payment
    execution_config: { type: update, permissions: [office.payment.write], input_fields: [memo] }
  - code: payment.approve
    model_code: payment
    cmd_risk_level: L4
    execution_config:
      { type: state_transition, permissions: [office.payment.write], state_field: status, from_states: [draft], to_state: approved }
  - code: payment.void
    model_code: payment
    execution_config:
      { type: state_transition, permissions: [office.payment.write], state_field: status, from_states: [draft], to_state: void }

  - code: room.create
    model_code: room
    execution_config: { type: create, permissions: [office.room.write], input_fields: [name, price, is_open] }
  - code: room.update
    model_code: room
    execution_config: { type: update, permissions: [office.room.write], input_fields: [name, is_open] }
  - code: room.set_price
    model_code: room
    execution_config: { type: update, permissions: [office.price.write], input_fields: [price] }
  - code: room.book
    model_code: booking
    execution_config:
      type: create
      permissions: [office.room.write]
      input_fields: [room, guest]
      preconditions:
        - { field: room.is_open, op: eq, value: true, message: The room is closed. }
        - field: { count: { model: booking, by: room, of: $input.room, where: [{ field: status, op: eq, value: live }] } }
          op: lt
          value: 1
          message: The room is taken.
  - code: booking.cancel
    model_code: booking
    execution_config:
      { type: state_transition, permissions: [office.room.write], state_field: status, from_states: [live], to_state: cancelled }

  - code: account.create
    model_code: account
    execution_config: { type: create, permissions: [office.account.write], input_fields: [balance] }
  - code: account.deposit
    model_code: account
    execution_config:
      type: update
      permissions: [office.account.write]
      parameters: [{ code: amount, type: integer, required: true }]
      set: { balance: { add: [$record.balance, $input.amount] } }
  - code: account.withdraw
    model_code: account
    execution_config:
      type: update
      permissions: [office.account.write]
      parameters: [{ code: amount, type: integer, required: true }]
      preconditions: [{ field: balance, op: gte, value: $input.amount, message: The balance is too low. }]
      set: { balance: { subtract: [$record.balance, $input.amount] } }
  - code: account.lend
    model_code: account
    execution_config:
      type: update
      permissions: [office.account.write]
      parameters: [{ code: amount, type: integer, required: true, max: 5000 }]
      set: { balance: { add: [$record.balance, $input.amount] } }
    risk_when: [{ field: balance, op: gt, value: 1000, level: L4 }]
  - code: room.reprice
    model_code: booking
    cmd_risk_level: L4
    execution_config:
      type: update
      permissions: [office.room.write]
      effects:
        - { when: [{ field: $record.room.is_open, op: eq, value: true }], update: $record.room, set: { price: 5 } }
        - { when: [{ field: $record.room.is_open, op: eq, value: false }], update: $record.room, set: { price: 90 } }
  - code: entry.post
    model_code: entry
    cmd_risk_level: L3
    execution_config:
      type: create
      permissions: [office.account.write]
      input_fields: [account, amount]
      effects: [{ update: $input.account, set: { balance: { add: [$target.balance, $input.amount] } } }]
  - code: entry.number
    model_code: entry
    execution_config:
      type: create
      permissions: [office.account.write]
      input_fields: [account]
      parameters: [{ code: rebate, type: integer }]
      set: { number: { add: [$input.account.last_number, 1] }, discount: $input.rebate }
      effects: [{ update: $input.account, set: { last_number: { add: [$target.last_number, 1] } } }]
  - code: entry.split
    model_code: account
    execution_config:
      type: update
      permissions: [office.account.write]
      parameters: [{ code: lines, type: list, max: 5, fields: [{ code: discount, type: integer }] }]
      effects: [{ for_each: $input.lines, create: entry, set: { account: $record.id, discount: $item.discount } }]
  - code: fees.collect
    model_code: folder
    execution_config:
      type: create
      permissions: [office.account.write]
      parameters: [{ code: accounts, type: list, max: 5, items: { type: reference, model: account } }]
      effects:
        - for_each: $input.accounts
          when: [{ field: $item.balance, op: gte, value: 1 }]
          update: $item
          set: { balance: { subtract: [$target.balance, 1] } }

  - code: folder.create
    model_code: folder
    execution_config: { type: create, permissions: [office.folder.write], input_fields: [name] }
  - code: folder.delete
    model_code: folder
    execution_config: { type: delete, permissions: [office.folder.write] }
  - code: page.create
    model_code: page
    execution_config: { type: create, permissions: [office.folder.write], input_fields: [folder, body] }

roles:
  - { code: clerk, permissions: ["office.*"] }
  - { code: checker, permissions: ["office.*", aura.approval.decide] }
