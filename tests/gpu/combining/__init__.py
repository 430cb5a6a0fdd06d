"""The kernels that every way of combining updates must survive, on a GPU and on the host."""
