settings: { time_zone: Europe/Lisbon }

models:
  - code: bench
    read_permission: lab.bench.read
    visible:
      where: [{ field: public, op: eq, value: true }]
      unless_permission: lab.bench.read_all
    fields:
      - { code: name, type: string, required: true }
      - { code: public, type: boolean, default: true }

  - code: sample
    title_field: label
    read_permission: lab.sample.read
    fields:
      - { code: label, type: string, max_length: 40, searchable: true, indexed: true }
      - { code: notes, type: text, searchable: true }
      - { code: count, type: integer, min: -1000, indexed: true }
      - { code: mass, type: decimal, scale: 3 }
      - { code: sealed, type: boolean, default: false }
      - { code: taken_on, type: date, indexed: true }
      - { code: taken_at, type: datetime, indexed: true }
      - { code: state, type: enum, values: [fresh, stored, spent], indexed: true }
      - { code: contact, type: email, unique: true }
      - { code: extra, type: json }
      - { code: bench, type: reference, model: bench }
      - { code: keeper, type: user }
      - { code: tag, type: string, pattern: "^[A-Z]{2}-\\d+$" }
      - { code: pin, type: string, sensitive: true }
      - { code: grade, type: integer, write_permission: lab.grade.write }
      - { code: due_on, type: date, default: $today+1M }
      - { code: serial, type: string, unique: true }

commands:
  - code: bench.create
    model_code: bench
    execution_config: { type: create, permissions: [lab.bench.write], input_fields: [name, public] }

  - code: bench.delete
    model_code: bench
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [lab.bench.write] }

  - code: sample.create
    model_code: sample
    execution_config:
      type: create
      permissions: [lab.sample.write]
      inputFields: &inputs
        [label, notes, count, mass, sealed, taken_on, taken_at, state, contact, extra, bench, keeper, tag, pin, grade]

  - code: sample.register
    model_code: sample
    input_schema:
      type: object
      properties:
        label: { type: string, minLength: 3 }
        mass: { type: number, exclusiveMinimum: 0 }
        count: { oneOf: [{ const: 1 }, { const: 2 }] }
      required: [label]
    execution_config:
      type: create
      permissions: [lab.sample.write]
      set: { serial: { sequence: "S{yy}{MM}-{seq:3}" }, keeper: $user, taken_at: $now }

  - code: sample.update
    model_code: sample
    execution_config: { type: update, permissions: [lab.sample.write], input_fields: *inputs }

  - code: sample.draw
    model_code: sample
    risk_when: [{ field: count, op: lt, value: 0, level: L4 }]
    approver_permission: lab.draw.approve
    execution_config:
      type: update
      permissions: [lab.sample.write]
      parameters:
        - { code: portions, type: list, required: true, min: 1, max: 5, fields: [{ code: size, type: integer, default: 1 }] }
      preconditions:
        - { field: sealed, op: ne, value: true, message: Break the seal first. }
        - { field: bench.public, op: ne, value: false }
      set:
        count: { subtract: [$record.count, { sum: { multiply: [$item.size, 2] }, over: $input.portions }] }

  - code: sample.unseal
    model_code: sample
    execution_config:
      type: update
      permissions: [lab.sample.write]
      parameters: [{ code: guess, type: string }]
      preconditions: [{ field: pin, op: eq, value: $input.guess }]
      set: { sealed: false }

  - code: sample.delete
    model_code: sample
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [lab.sample.write] }

  - code: sample.export
    status: draft
    model_code: sample
    cmd_risk_level: L0
    execution_config: { permissions: [lab.sample.read] }

queries:
  - code: by_state
    model_code: sample
    group_by: [state]
    aggregates: { samples: count, weighed: { count: mass }, total: { sum: mass }, mean: { avg: mass } }

  - code: extremes
    model_code: sample
    parameters: [{ code: state, type: enum, values: [fresh, stored, spent] }]
    where: [{ field: state, op: eq, value: $input.state }]
    aggregates: { samples: count, least: { min: count }, most: { max: count }, total: { sum: count } }

  - code: counted
    model_code: sample
    parameters: [{ code: low, type: integer }, { code: high, type: integer }]
    where:
      - { field: count, op: between, values: [$input.low, $input.high] }
      - { field: created_at, op: lte, value: $today }

  - code: by_bench
    model_code: sample
    group_by: [bench.name]
    aggregates: { samples: count }
    sort: [-samples]

  - code: by_bench_id
    model_code: sample
    group_by: [bench]
    aggregates: { samples: count }

roles:
  - { code: technician, permissions: [lab.sample.read, lab.sample.write, lab.bench.read] }
  - { code: courier, permissions: [lab.sample.write] }
  - { code: supervisor, permissions: [aura.approval.decide, lab.draw.approve, lab.sample.read] }
  - { code: decider, permissions: [aura.approval.decide] }
  - { code: registrar, permissions: [aura.user.manage, lab.sample.write] }
