models:
  - code: room
    read_permission: inn.room.read
    fields:
      - { code: name, type: string, required: true }
      - { code: capacity, type: integer, default: 1 }
      - { code: open, type: boolean }
      - { code: rate, type: decimal, scale: 2 }
      - { code: built_on, type: date }
      - { code: cleaned_at, type: datetime }
      - { code: extra, type: json }
      - { code: keeper, type: user }

  - code: booking
    read_permission: inn.booking.read
    fields:
      - { code: room, type: reference, model: room, required: true }
      - { code: state, type: enum, values: [live, cancelled], default: live }

  - code: diary
    scope: vault
    read_permission: home.diary.read
    fields:
      - { code: entry, type: string, searchable: true }

commands:
  - code: room.create
    model_code: room
    execution_config:
      type: create
      permissions: [inn.room.write]
      input_fields: [name, open, rate, built_on, cleaned_at, extra, keeper]

  - code: room.delete
    model_code: room
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [inn.room.write] }

  - code: booking.create
    model_code: booking
    execution_config:
      type: create
      permissions: [inn.booking.write]
      input_fields: [room]
      preconditions:
        - field: room.capacity
          op: gt
          value: { count: { model: booking, by: room, of: $input.room, where: [{ field: state, op: eq, value: live }] } }
          message: The room is taken.

  - code: booking.cancel
    model_code: booking
    execution_config:
      { type: state_transition, permissions: [inn.booking.write], state_field: state, from_states: [live], to_state: cancelled }

  - code: diary.create
    model_code: diary
    execution_config: { type: create, permissions: [home.diary.write], input_fields: [entry] }

  - code: far.write
    cmd_risk_level: L1
    execution_config: { type: http, service: far, method: POST, path: "/things/{id}", permissions: [far.thing.write] }

services:
  - { code: far, base_url: "http://127.0.0.1:1", auth: { type: bearer } }

roles:
  - { code: keeper, scope: vault, given_to_creator: true, permissions: [aura.vault.manage, "home.*"] }
  - { code: guest, scope: vault, permissions: [home.diary.read] }
