# Built on demand: cmake --build build/release --target graph_scale
add_executable(graph_scale EXCLUDE_FROM_ALL graph_scale.c)
target_link_libraries(graph_scale PRIVATE weir_vcs)

add_executable(load EXCLUDE_FROM_ALL load/main.c load/connection.c load/workload.c)
weir_expose(load tests/bench/load)
target_link_libraries(load PRIVATE weir_base)
