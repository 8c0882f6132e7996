# The layers that pheat links are defined by files that come later in the alphabet.
target_link_libraries(pheat PRIVATE trace_process $<TARGET_NAME_IF_EXISTS:trace_heat> $<TARGET_NAME_IF_EXISTS:trace_advice>)
