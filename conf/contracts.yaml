# Contracts for a fact table, its dimension and a log. They travel with the data that they describe:
#   weir contract apply contracts.yaml --branch load

version: 1
timezone: UTC
history: {periods: 28, min_periods: 7, cold_start: warn}

tables:
  sales.customer:
    checks:
      - primary_key: {columns: [id]}

  sales.fact:
    batch: {column: sold_at, period: day}
    columns:
      - name: customer_id
        checks:
          - not_null
          - relationships: {to: sales.customer, field: id}
      - name: status
        checks:
          - accepted_values: {values: [paid, refunded]}
    checks:
      - unique: {columns: [order_id]}
      - max(revenue) < 10000000
      - row_count > historical_average * 0.8
      - sum(revenue) <= historical_average * 1.2

  ops.logs:
    batch: {column: ts, period: day}
    checks:
      - time_coverage: {every: hour}
