# weir-source --config config/sources/shop.yaml
# docs/sources.md describes every setting, and `weir-source plan` recommends a mode for each table.

weir:
  url: http://127.0.0.1:8083      # with access rules, add user and password or password_file

sources:
  # PostgreSQL's log: every insert, update and delete, as it commits.
  - table: orders
    postgres: host=127.0.0.1 dbname=shop user=weir
    password: ${SHOP_PASSWORD}
    from: public.orders
    mode: logical_replication

  # A timestamp that every change sets. Deletes are found by the comparison every ten minutes.
  - table: products
    odbc: Driver=MariaDB Unicode;Server=127.0.0.1;Database=catalog;User=weir
    password: ${SHOP_PASSWORD}
    columns: [id, name, price]
    where: discontinued = 0
    mode: delta_timestamp
    timestamp_column: updated_at
    every: 5s
    reconcile_every: 10m
    events_quota: {per_month: 1000000}

  # A small table with no sign of what changed. Only rows that differ are published.
  - table: rates
    odbc: Driver=SQLite3;Database=/var/lib/shop/rates.db;NoCreat=1
    key: [currency]
    mode: full_load
    every: 1m
