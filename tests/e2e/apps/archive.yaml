# Boxes of many sheets, for calls that are as large as a call may be.
models:
  - code: box
    read_permission: archive.box.read
    fields:
      - { code: label, type: string }

  - code: sheet
    read_permission: archive.box.read
    visible:
      where: [{ field: number, op: gt, value: 0 }]
      unless_permission: archive.sheet.read_all
    fields:
      - { code: box, type: reference, model: box, required: true, on_delete: cascade }
      - { code: number, type: integer }
      - { code: title, type: string, searchable: true }
      - { code: body, type: text }
      - { code: remark, type: text, read_permission: archive.remark.read }

commands:
  - code: box.create
    model_code: box
    execution_config:
      type: create
      permissions: [archive.box.write]
      parameters: &sheets
        - { code: numbers, type: list, items: { type: integer }, max: 5000 }
        - { code: title, type: string }
        - { code: body, type: text }
        - { code: remark, type: text }
      effects: &fill
        - for_each: $input.numbers
          create: sheet
          set: { box: $record.id, number: $item, title: $input.title, body: $input.body, remark: $input.remark }

  - code: box.extend
    model_code: box
    execution_config: { type: update, permissions: [archive.box.write], parameters: *sheets, effects: *fill }

  - code: box.rewrite
    model_code: box
    cmd_risk_level: L3
    execution_config:
      type: update
      permissions: [archive.box.write]
      parameters: [{ code: body, type: text }]
      effects:
        - for_each: { model: sheet, by: box }
          update: $item
          set: { body: $input.body }

  - code: box.delete
    model_code: box
    cmd_risk_level: L2
    execution_config: { type: delete, permissions: [archive.box.write] }

roles:
  - code: auditor
    permissions: [archive.box.read, aura.audit.read]
