"""What a family tells training and fine-tuning."""


class Training:
    pass
