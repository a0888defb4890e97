# Rules that rest on all of a record's children: counts, sums, deletes and loops.
models:
  - code: room
    read_permission: rooms.room.read
    fields:
      - { code: name, type: string }
      - { code: seats, type: integer, default: 1 }
      - { code: taken, type: integer, default: 0 }
      - { code: last_ticket, type: integer, default: 0 }
      - { code: notes, type: text, searchable: true }

  - code: booking
    read_permission: rooms.room.read
    fields:
      - { code: room, type: reference, model: room, required: true }
      - { code: guests, type: integer, default: 1 }
      - { code: status, type: enum, values: [live, cancelled], default: live }

  - code: poster
    read_permission: rooms.room.read
    fields:
      - { code: room, type: reference, model: room, required: true, on_delete: cascade }
      - { code: is_up, type: boolean, default: true }

  - code: ticket
    read_permission: rooms.room.read
    fields:
      - { code: number, type: integer, unique: true }

commands:
  - code: room.create
    model_code: room
    execution_config: { type: create, permissions: [rooms.room.write], input_fields: [name, seats, notes] }

  - code: room.open
    model_code: room
    execution_config:
      type: create
      permissions: [rooms.room.write]
      input_fields: [name]
      effects: [{ create: poster, set: { room: $record.id } }]

  - code: room.update
    model_code: room
    execution_config: { type: update, permissions: [rooms.room.write], input_fields: [name, notes] }

  - code: room.resize
    model_code: room
    cmd_risk_level: L3
    execution_config: { type: update, permissions: [rooms.room.write], input_fields: [seats] }

  - code: room.delete
    model_code: room
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [rooms.room.write] }

  - code: room.clear
    model_code: room
    execution_config:
      type: update
      permissions: [rooms.room.write]
      effects: [{ for_each: { model: poster, by: room }, update: $item, set: { is_up: false } }]

  - code: room.book
    model_code: room
    execution_config:
      type: update
      permissions: [rooms.room.write]
      preconditions:
        - field: { count: { model: booking, by: room, where: [{ field: status, op: eq, value: live }] } }
          op: lt
          value: $record.seats
          message: The room is full.
      effects: [{ create: booking, set: { room: $record.id } }]

  - code: room.tally
    model_code: room
    execution_config:
      type: update
      permissions: [rooms.room.write]
      parameters: [{ code: asked_by, type: reference, model: booking }]
      set: { taken: { sum: $item.guests, over: { model: booking, by: room } } }

  - code: booking.create
    model_code: booking
    execution_config: { type: create, permissions: [rooms.room.write], input_fields: [room, guests] }

  - code: booking.reserve
    model_code: booking
    execution_config:
      type: create
      permissions: [rooms.room.write]
      input_fields: [room]
      preconditions:
        - field: { count: { model: booking, by: room, of: $record.room, where: [{ field: status, op: eq, value: live }] } }
          op: lt
          value: $record.room.seats
          message: The room is full.

  - code: booking.update
    model_code: booking
    execution_config: { type: update, permissions: [rooms.room.write], input_fields: [room, guests] }

  - code: booking.cancel
    model_code: booking
    execution_config:
      { type: state_transition, permissions: [rooms.room.write], state_field: status, from_states: [live], to_state: cancelled }

  - code: booking.delete
    model_code: booking
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [rooms.room.write] }

  - code: poster.create
    model_code: poster
    execution_config: { type: create, permissions: [rooms.room.write], input_fields: [room] }

  - code: poster.raise
    model_code: poster
    execution_config:
      type: update
      permissions: [rooms.room.write]
      preconditions: [{ field: room.name, op: ne, value: Vault }]
      set: { is_up: true }

  - code: ticket.issue
    model_code: ticket
    execution_config:
      type: create
      permissions: [rooms.room.write]
      parameters: [{ code: room, type: reference, model: room, required: true }]
      set: { number: { add: [$input.room.last_ticket, 1] } }
      effects: [{ update: $input.room, set: { last_ticket: { add: [$target.last_ticket, 1] } } }]
