"""The compiler from an int8 `OpGraph` to C99."""
