"""One set of tables, tested alike in dbt, SodaCL and Great Expectations.

Tests whose names start with `bad` fail on these rows, those with `odd` warn, and the rest pass."""

from harness.tables import append

DBT = """
version: 2
sources:
  - name: shop
    schema: sales
    meta: {plugin: iceberg}
    tables:
      - name: people
        identifier: customer
        columns:
          - name: id
            tests: [unique, not_null]
      - name: orders
        columns:
          - name: id
            data_tests:
              - unique: {name: bad_ids}
              - unique: {name: paid_ids, config: {where: "status = 'paid'"}}
          - name: customer_id
            data_tests:
              - not_null: {name: bad_nulls}
              - not_null: {name: odd_few_nulls, config: {error_if: ">1"}}
              - not_null: {name: odd_nulls, config: {severity: warn}}
              - not_null: {name: one_null, config: {severity: warn, warn_if: ">1"}}
              - relationships:
                  name: bad_parents
                  arguments: {to: "source('shop', 'people')", field: id}
          - name: status
            data_tests:
              - accepted_values: {name: bad_status, arguments: {values: [paid]}}
              - accepted_values: {name: status, arguments: {values: [paid, "not paid"]}}
"""

SODA = """
checks for orders:
  - row_count between 1 and 4: {name: rows}
  - row_count: {name: odd_rows, warn: when > 3}
  - row_count same as customer: {name: bad_sizes}
  - max(amount) < 50: {name: bad_amount}
  - avg(amount) >= 10: {name: mean}
  - missing_count(customer_id) = 0: {name: bad_nulls}
  - missing_percent(customer_id) <= 25%: {name: few_nulls}
  - missing_percent(customer_id) < 25%: {name: bad_share}
  - duplicate_count(id) = 0: {name: bad_ids}
  - duplicate_count(id, status) = 0: {name: pairs}
  - invalid_count(status) = 0: {name: bad_status, valid values: [paid]}
  - invalid_count(status) = 0: {name: small, valid values: [paid], filter: amount < 50}
  - invalid_count(status) < 2: {name: pattern, valid regex: ^p}
  - invalid_count(amount) = 0: {name: amounts, valid min: 10, valid max: 50}
  - values in (customer_id) must exist in customer (id): {name: bad_parents}
  - failed rows: {name: bad_rows, fail condition: customer_id > 50}
  - failed rows: {name: null_rows, fail condition: customer_id > 500}
  - schema: {name: shape, fail: {when required column missing: [id, amount]}}
"""

# The outcome, the type after `expect_`, and the arguments.
EXPECTATIONS = [
    ("fail", "column_values_to_not_be_null", {"column": "customer_id"}),
    ("pass", "column_values_to_not_be_null", {"column": "customer_id", "mostly": 0.75}),
    ("fail", "column_values_to_be_unique", {"column": "id"}),
    ("pass", "compound_columns_to_be_unique", {"column_list": ["id", "status"]}),
    ("fail", "column_values_to_be_in_set", {"column": "status", "value_set": ["paid"]}),
    (
        "fail",
        "column_values_to_be_between",
        {"column": "customer_id", "max_value": 5, "mostly": 0.7},
    ),
    ("pass", "column_values_to_be_between", {"column": "amount", "min_value": 10, "max_value": 50}),
    (
        "fail",
        "column_values_to_be_between",
        {"column": "amount", "min_value": 10, "strict_min": True},
    ),
    ("pass", "column_values_to_match_regex", {"column": "status", "regex": "pa"}),
    ("pass", "table_row_count_to_equal", {"value": 4}),
    ("fail", "column_mean_to_be_between", {"column": "amount", "max_value": 20}),
    ("pass", "column_unique_value_count_to_be_between", {"column": "id", "min_value": 3}),
    ("pass", "column_to_exist", {"column": "status"}),
]


def write_tables(catalog):
    append(catalog, "sales.customer", id=[1, 2, 3])
    append(
        catalog,
        "sales.orders",
        id=[1, 2, 3, 3],
        customer_id=[1, None, 2, 99],
        status=["paid", "paid", "paid", "not paid"],
        amount=[10, 20, 30, 50],
    )


def outcome_by_name(name):
    return {"bad": "fail", "odd": "warn"}.get(name.split("_")[0], "pass")


def imported_outcomes(server, branch, file, *flags):
    """Imports the file whole, applies it on a branch from `data`, and audits that."""
    imported = server.json("contract", "import", file, *flags)
    assert imported["left_out"] == []
    server.weir("branch", "create", branch, "--from", "data")
    server.apply("contract", imported["yaml"], branch)
    checks = server.json("audit", branch, status=None)["audit"]["checks"]
    assert len(checks) == imported["checks"]
    return {check["name"]: check["outcome"] for check in checks}
