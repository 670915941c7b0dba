"""Networks as data: the `Architecture` that is trained and the `OpGraph` that a device runs."""
