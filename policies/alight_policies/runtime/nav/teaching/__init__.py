"""What no model explains, learned from contacts and takeovers: see docs/corrections.md."""
