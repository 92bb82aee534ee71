"""Short ways to write and read small tables through PyIceberg."""

import pyarrow as pa

# Format it with the name of the column that holds the customer.
ORDERS_CONTRACT = """
tables:
  sales.customer:
    columns:
      - name: id
        checks: [not_null, unique]
  sales.orders:
    columns:
      - name: {customer}
        checks:
          - not_null
          - relationships: {{to: sales.customer, field: id}}
"""


def append(catalog, name, **columns):
    """Appends rows, given by column, creating the table and its namespace if need be."""
    if catalog.table_exists(name):
        table = catalog.load_table(name)
        schema = table.schema().as_arrow()
        table.append(pa.table(columns, pa.schema([schema.field(c) for c in columns])))
        return table
    data = pa.table(columns)
    catalog.create_namespace_if_not_exists(name.rsplit(".", 1)[0])
    table = catalog.create_table(name, data.schema)
    table.append(data)
    return table


def column(catalog, name, field, snapshot_id=None):
    """A column's values in order, with NULLs first."""
    scan = catalog.load_table(name).scan(selected_fields=(field,), snapshot_id=snapshot_id)
    return sorted(scan.to_arrow()[field].to_pylist(), key=lambda value: (value is not None, value))
