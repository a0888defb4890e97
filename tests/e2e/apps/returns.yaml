# A shop's returns, with the parts of the rule language that examples/wholesale does not use.
models:
  - code: sale
    read_permission: shop.sale.read
    fields:
      - { code: day, type: date, default: $today }
      - { code: kind, type: enum, values: [new, clearance], default: new }
      - { code: paid, type: decimal, scale: 2 }
      - { code: refunded, type: decimal, scale: 2, default: 0 }
      - { code: cost, type: decimal, scale: 2, read_permission: shop.cost.read }
      - { code: card, type: string, sensitive: true }
      - { code: clerk, type: user, default: $user }
      - { code: review_at, type: datetime }
      - { code: receipt, type: string }
      - { code: position, type: integer }
  - code: refund
    read_permission: shop.sale.read
    visible: { where: [{ field: created_by, op: eq, value: $user }] }
    fields:
      - { code: sale, type: reference, model: sale, required: true }
      - { code: amount, type: decimal, scale: 2, required: true }
      - { code: note, type: string }
  - code: photo
    read_permission: shop.sale.read
    fields:
      - { code: refund, type: reference, model: refund, on_delete: cascade }
  - code: tally
    read_permission: shop.sale.read
    fields:
      - { code: person, type: user, unique: true }
      - { code: number, type: string }
      - { code: sales, type: integer }
      - { code: best, type: reference, model: sale }
      - { code: rank, type: string }

commands:
  - code: sale.create
    model_code: sale
    execution_config:
      type: create
      permissions: [shop.sale.write]
      input_fields: [day, kind, paid, cost, card]
      set: { review_at: { shift: $record.day, months: 1, hours: 9, minutes: -30 } }

  - code: sale.print
    model_code: sale
    execution_config:
      type: update
      permissions: [shop.sale.write]
      set: { receipt: { sequence: "R-{yyyy}{MM}-{seq}" } }

  - code: sale.queue
    model_code: sale
    execution_config:
      type: update
      permissions: [shop.sale.write]
      set: { position: { sequence: "{seq}" } }
      effects: [{ require: [{ field: position, op: between, values: [1, 2], message: The queue is full. }] }]

  - code: refund.create
    model_code: refund
    risk_when:
      - any: [{ field: amount, op: gt, value: 100 }, { field: amount, op: gt, other_field: sale.cost }]
        level: L3
    execution_config:
      type: create
      permissions: [shop.sale.write]
      input_fields: [sale, amount, note]
      parameters: [{ code: card, type: string }]
      let:
        days: { if: [{ field: sale.kind, op: eq, value: clearance }], then: 7, else: 30 }
        last_day: { shift: $record.sale.day, days: $let.days }
      preconditions:
        - { field: $let.last_day, op: gte, value: $today, message: It is too late. }
        - not: [{ has: { model: refund, of: sale, where: [{ field: note, op: eq, value: final }] } }]
          message: The sale is closed.
        - any: [{ field: sale.card, op: is_null }, { field: sale.card, op: eq, value: $input.card }]
          message: Use the same card.
      effects:
        - update: $record.sale
          require:
            - field: { add: [$target.refunded, $record.amount] }
              op: lte
              value: $target.paid
              message: That is more than was paid.
          set: { refunded: { add: [$target.refunded, $record.amount] } }
        - require:
            - { field: $record.sale.cost, op: ne, value: 13, message: That is unlucky. }
            - { field: { sum: $item.amount, over: { model: refund, of: $record.sale } }, op: ne, value: 17, message: So is that. }

  - code: photo.add
    model_code: photo
    execution_config: { type: create, permissions: [shop.sale.write], input_fields: [refund] }

  - code: sale.settle
    model_code: sale
    execution_config:
      type: update
      permissions: [shop.sale.write]
      let: { oldest: { first: { model: refund } }, amount: $let.oldest.amount }
      effects:
        - delete: $let.oldest
        - require: [{ field: $let.amount, op: lt, value: 5, message: It is too large. }]

  - code: sale.forgive
    model_code: sale
    execution_config:
      type: update
      permissions: [shop.sale.write]
      effects:
        - for_each: { model: refund, where: [{ not: [{ has: { model: photo } }] }] }
          require: [{ field: $item.note, op: is_null, message: It has a note. }]
          delete: $item
        - delete: { first: { model: refund, sort: [-amount] } }

  - code: tally.refresh
    model_code: tally
    execution_config:
      type: upsert
      match: [person]
      permissions: [shop.sale.write]
      let:
        own: { model: sale, by: clerk, of: $user }
        count: { count: $let.own }
      set:
        person: $user
        number: { sequence: "T-{seq}" }
        sales: $let.count
        best: { first: { model: sale, by: clerk, of: $user, sort: [-paid, day] } }
        rank: { join: [{ if: [{ field: $let.count, op: gt, value: 2 }], then: senior, else: junior }, " clerk"] }

queries:
  - code: since
    model_code: sale
    parameters: [{ code: from, type: date }]
    where: [{ field: day, op: gte, value: { coalesce: [$input.from, $today-1w] } }]

roles:
  - { code: clerk, permissions: ["shop.sale.*"] }
