"""Short ways to write and read small tables through PyIceberg."""

import pyarrow as pa
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.table.snapshots import Operation
from pyiceberg.table.update import AddSnapshotUpdate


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


def compact(table):
    """Rewrites all files as one, in a `replace` snapshot, which PyIceberg has no call for."""
    rows, old_files = table.scan().to_arrow(), [task.file for task in table.scan().plan_files()]
    with table.transaction() as transaction:
        with transaction.update_snapshot().overwrite() as rewrite:
            for file in old_files:
                rewrite.delete_data_file(file)
            for file in _dataframe_to_data_files(table.metadata, rows, table.io):
                rewrite.append_data_file(file)
        added = next(u for u in transaction._updates if isinstance(u, AddSnapshotUpdate))
        object.__setattr__(added.snapshot.summary, "operation", Operation.REPLACE)
