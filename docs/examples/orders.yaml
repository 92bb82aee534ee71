version: 1
tables:
  shop.orders:
    columns:
      - name: customer_id
        checks:
          - not_null
          - relationships: {to: shop.customer, field: id}
    checks:
      - max(revenue) < 10000000
