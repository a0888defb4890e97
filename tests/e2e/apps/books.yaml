settings: { time_zone: Europe/Lisbon }

models:
  - code: customer
    title_field: name
    read_permission: books.customer.read
    fields:
      - { code: name, type: string, searchable: true }
      - { code: country, type: string }
      - { code: rep, type: user }
      - { code: tier, type: enum, values: [gold, shady], read_permission: books.tier.read }
      - { code: tax_id, type: string, sensitive: true }
      - { code: income, type: integer, sensitive: true }

  - code: invoice
    title_field: number
    read_permission: books.invoice.read
    fields:
      - { code: number, type: string, unique: true }
      - { code: customer, type: reference, model: customer }
      - { code: day, type: date, indexed: true }
      - { code: paid_at, type: datetime }
      - { code: total, type: decimal, scale: 2 }
      - { code: paid, type: decimal, scale: 2 }
      - { code: name, type: string, sensitive: true, description: The name on the card. }

  - code: line
    read_permission: books.line.read
    fields:
      - { code: invoice, type: reference, model: invoice }
      - { code: item, type: string }
      - { code: price, type: decimal, scale: 2 }
      - { code: quantity, type: integer }

commands:
  - code: customer.create
    model_code: customer
    execution_config:
      { type: create, permissions: [books.record.write], input_fields: [name, country, rep, tier, tax_id, income] }
  - code: invoice.create
    model_code: invoice
    execution_config:
      { type: create, permissions: [books.record.write], input_fields: [number, customer, day, paid_at, total, paid] }
  - code: line.create
    model_code: line
    execution_config: { type: create, permissions: [books.record.write], input_fields: [invoice, item, price, quantity] }

queries:
  - code: in_country_or_over
    model_code: invoice
    parameters: [{ code: country, type: string }, { code: over, type: decimal, scale: 2 }]
    fields: [number]
    where:
      - any:
          - { field: customer.country, op: eq, value: $input.country }
          - { field: total, op: gt, value: $input.over }

  - code: of_customers_who_owe
    model_code: invoice
    fields: [number]
    where:
      - has: { model: invoice, of: $record.customer, where: [{ field: paid, op: lt, other_field: total }] }

  - code: for_reps_only
    model_code: invoice
    fields: [number]
    where: [{ has: { model: customer, by: rep, of: $user } }]

  - code: first_named
    model_code: customer
    parameters: [{ code: words, type: string }]
    keyword: $input.words
    fields: [name]
    sort: [name]
    limit: 1
    include: [{ model: invoice, as: latest, fields: [number], sort: [-day], limit: 1 }]

  - code: big_countries
    model_code: line
    parameters: [{ code: over, type: integer, default: 20 }]
    group_by: [invoice.customer.country]
    aggregates: { revenue: { sum: { multiply: [price, quantity] } }, items: { count_distinct: item } }
    having: [{ field: revenue, op: gt, value: $input.over }]

  - code: by_tax_id
    model_code: line
    parameters: [{ code: wanted, type: string }, { code: richer_than, type: integer }]
    where: [{ not: [{ any: [{ field: invoice.customer.tax_id, op: ne, value: $input.wanted }] }] }]
    aggregates: { most: { max: invoice.customer.income } }
    having: [{ field: most, op: gt, value: $input.richer_than }]

  - code: with_tier
    model_code: invoice
    fields: [number, customer.tier]

roles:
  - { code: clerk, permissions: [books.customer.read, books.invoice.read, books.line.read, aura.audit.read] }
  - { code: cashier, permissions: [books.invoice.read, aura.audit.read] }
  - { code: manager, permissions: [books.*, aura.audit.read] }
