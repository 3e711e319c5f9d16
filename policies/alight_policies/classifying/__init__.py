"""Training a success classifier from the operator's marks."""

DEFAULT_BACKBONE = "timm/resnet18.a1_in1k"
DEFAULT_MARGIN = 0.8
