# Publishes shop.items with one row, and a contract that its prices are above zero.
weir branch create setup
python docs/examples/styles.py
echo 'tables: {shop.items: {checks: ["min(price) > 0"]}}' > items.yaml
weir contract apply items.yaml --branch setup
weir publish setup
export PYTHONPATH=docs/examples
