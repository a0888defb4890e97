# The app in look-alikes.db, which version 0.1.0 wrote.
models:
  - code: part
    title_field: name
    read_permission: store.part.read
    fields:
      - { code: code, type: string, unique: true }
      - { code: name, type: string, searchable: true }
      - { code: note, type: text, searchable: true }
      - { code: stock, type: integer, default: 9 }
  - code: pick
    read_permission: store.part.read
    fields:
      - { code: by, type: string }

commands:
  - code: part.create
    model_code: part
    execution_config: { type: create, permissions: [store.part.write], input_fields: [code, name, note] }
  - code: part.update
    model_code: part
    execution_config: { type: update, permissions: [store.part.write], input_fields: [code, name, note] }
  - code: part.delete
    model_code: part
    execution_config: { type: delete, permissions: [store.part.write] }
  - code: pick.create
    model_code: pick
    execution_config:
      type: create
      permissions: [store.part.write]
      parameters:
        # Version 0.1.0 refuses one more.
        - code: lines
          type: list
          max: 90
          fields:
            - { code: part, type: reference, model: part, required: true }
      effects:
        - for_each: $input.lines
          update: $item.part
          set: { stock: { subtract: [$target.stock, 1] } }
