"""Pretrained encoders. Only this package needs the extra `neural`."""
