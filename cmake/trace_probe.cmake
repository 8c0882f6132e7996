add_trace_layer(probe)
