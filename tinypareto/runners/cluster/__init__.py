"""Workers on Ray: the driver's `pool` talks to a `relay` process, whose `slot`s each keep an `actor`."""
