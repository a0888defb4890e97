# A customer is seen by its owner, its team, the team's manager and those whom it is shared with.
# Reps cannot read teams' members, nor who manages a team, and the row rule goes by both.
models:
  - code: team
    title_field: name
    read_permission: staff.team.read
    fields:
      - { code: name, type: string }
      - { code: manager, type: user, indexed: true, read_permission: staff.member.read }

  - code: member
    read_permission: staff.member.read
    fields:
      - { code: team, type: reference, model: team, required: true }
      - { code: person, type: user, required: true, unique: true }

  - code: customer
    key_field: email
    title_field: name
    read_permission: sales.customer.read
    visible:
      where:
        - any:
            - { field: owner, op: eq, value: $user }
            - { field: team.manager, op: eq, value: $user }
            - has: { model: member, by: team, of: $record.team, where: [{ field: person, op: eq, value: $user }] }
            - has: { model: share, where: [{ field: person, op: eq, value: $user }] }
      unless_permission: sales.customer.read_all
    fields:
      - { code: email, type: email, unique: true }
      - { code: name, type: string, searchable: true }
      - { code: owner, type: user, default: $user, indexed: true }
      - { code: team, type: reference, model: team }
      - { code: tier, type: enum, values: [basic, gold], default: basic }

  - code: share
    read_permission: sales.customer.read
    visible: { via: customer }
    unique: [[customer, person]]
    fields:
      - { code: customer, type: reference, model: customer, required: true, on_delete: cascade }
      - { code: person, type: user, required: true, indexed: true }

  - code: order
    read_permission: sales.customer.read
    visible: { via: customer }
    fields:
      - { code: customer, type: reference, model: customer, required: true }
      - { code: amount, type: integer }

  - code: line
    read_permission: sales.customer.read
    visible: { via: order }
    fields:
      - { code: order, type: reference, model: order, required: true, on_delete: cascade }
      - { code: quantity, type: integer }

commands:
  - code: team.create
    model_code: team
    execution_config:
      type: create
      permissions: [staff.team.write]
      input_fields: [name, manager]
      parameters: [{ code: customers, type: list, max: 200, fields: [{ code: name, type: string }] }]
      effects:
        - { for_each: $input.customers, create: customer, set: { team: $record.id, name: $item.name } }
  - code: team.update
    model_code: team
    execution_config: { type: update, permissions: [staff.team.write], input_fields: [manager] }
  - code: member.create
    model_code: member
    execution_config: { type: create, permissions: [staff.team.write], input_fields: [team, person] }
  - code: member.move
    model_code: member
    execution_config: { type: update, permissions: [staff.team.write], input_fields: [team] }
  - code: customer.create
    model_code: customer
    execution_config: { type: create, permissions: [sales.customer.write], input_fields: [email, name, owner, team] }
  - code: customer.update
    model_code: customer
    execution_config: { type: update, permissions: [sales.customer.write], input_fields: [name, owner, team] }
  - code: customer.hand_over
    model_code: customer
    agent_hint: Give a customer to a colleague, and keep a share in it.
    execution_config:
      type: update
      permissions: [sales.customer.write]
      input_fields: [owner]
      effects: [{ create: share, set: { customer: $record.id, person: $user } }]
  - code: customer.promote
    model_code: customer
    cmd_risk_level: L4
    execution_config: { type: update, permissions: [sales.customer.write], set: { tier: gold } }
  - code: customer.delete
    model_code: customer
    cmd_risk_level: L1
    execution_config: { type: delete, permissions: [sales.customer.write] }
  - code: share.create
    model_code: share
    execution_config: { type: create, permissions: [sales.customer.write], input_fields: [customer, person] }
  - code: share.pass_on
    model_code: share
    execution_config: { type: update, permissions: [sales.customer.write], input_fields: [person] }
  - code: share.delete
    model_code: share
    cmd_risk_level: L1
    execution_config: { type: delete, permissions: [sales.customer.write] }
  - code: order.place
    model_code: order
    execution_config:
      type: create
      permissions: [sales.customer.write]
      input_fields: [customer, amount]
      parameters: [{ code: lines, type: list, max: 5, fields: [{ code: quantity, type: integer }] }]
      effects:
        - { for_each: $input.lines, create: line, set: { order: $record.id, quantity: $item.quantity } }

queries:
  - { code: by_tier, model_code: customer, group_by: [tier], aggregates: { n: count } }
  - { code: revenue, model_code: order, aggregates: { total: { sum: amount } } }

roles:
  - code: rep
    permissions: [staff.team.read, sales.customer.read, sales.customer.write, aura.audit.read, aura.approval.decide]
