"""What the scheduler knows: node columns, the pod ledger, holds and kept counts."""
