"""What the tests of merging share: short calls to the gate, two writers and a model of rows."""
