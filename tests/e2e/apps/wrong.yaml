settings: { time_zone: Europe/Lisbn, approval_from: L4 }
models:
  - code: thing
    read_permission: app.thing.read
    title_field: nmae
    fields:
      - { code: name, type: string, requird: true }
      - { code: size, type: integr }
      - { code: cost, type: decimal, scale: 2, min: 5, max: 1 }
      - { code: state, type: enum, values: [new, old], default: nwe }
      - { code: id, type: string }
      - { code: owner, type: reference, model: persn }
      - { code: blob, type: json, indexed: true }
      - { code: pin, type: string, sensitive: true }
      - { code: code, type: string, pattern: "(" }
  - code: person
    visible: { where: [], unless_permission: }
    fields: [{ code: name, type: string, required: true }, { code: thing, type: reference, model: thing }]
commands:
  - code: thing.create
    model_code: thing
    cmd_risk_level: L0
    execution_config:
      type: create
      input_fields: [name, size, colour, version, pin]
      set: { cost: $user, state: { sequence: "T-{n}" }, code: $input.pin }
  - code: thing_create
    model_code: thing
    execution_config:
      type: update
      permissions: [write]
      parameters: [{ code: dry_run, type: boolean }]
      preconditions:
        - { field: name, op: equals, value: a }
        - { field: cost, op: contains, value: a }
        - { field: name, op: eq, value: $input.dryrun }
        - { field: created_at, op: lt, value: $today+1m }
  - code: person.create
    model_code: person
    input_schema: { type: object, properties: {} }
    execution_config: { type: create, permissions: [app.person.write] }
  - { code: person.copy, model_code: person, execution_config: { type: update, permissions: [a.b.c], set: { name: $record.thing.pin } } }
  - { code: person.create, model_code: person }
  - { code: aura.user.create, model_code: things, execution_config: { type: delete, permissions: [a.b.c] } }
queries:
  - code: totals
    model_code: thing
    group_by: [state, name.length]
    aggregates: { all: { sum: name }, middle: { median: cost } }
    sort: [cost]
roles:
  - { code: admin, permissions: [app.thing.raed, aura.users.manage, "*"] }
