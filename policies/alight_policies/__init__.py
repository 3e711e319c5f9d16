"""Policies: running, training, fine-tuning and exporting them."""
