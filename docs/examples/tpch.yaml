version: 1
timezone: UTC
history: {periods: 12, min_periods: 6}
tables:
  tpch.customer:
    columns:
      - name: c_custkey
        checks: [primary_key]

  tpch.orders:
    batch: {column: o_orderdate, period: month}
    columns:
      - name: o_orderkey
        checks: [primary_key]
      - name: o_custkey
        checks:
          - not_null
          - relationships: {to: tpch.customer, field: c_custkey}
      - name: o_orderstatus
        checks:
          - accepted_values: {values: [F, O, P]}
    checks:
      - max(o_totalprice) < 10000000
      - sum(o_totalprice) <= historical_average * 1.2
      - row_count > historical_average * 0.8

  tpch.lineitem:
    columns:
      - name: l_orderkey
        checks:
          - relationships: {to: tpch.orders, field: o_orderkey}
    checks:
      - primary_key: {columns: [l_orderkey, l_linenumber]}
      - sql:
          name: shipped_after_order
          failed_rows: >
            select l.l_orderkey, l.l_shipdate, o.o_orderdate
            from tpch.lineitem l join tpch.orders o on o.o_orderkey = l.l_orderkey
            where l.l_shipdate < o.o_orderdate
