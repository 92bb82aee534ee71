# Built on demand: cmake --build build/release --target graph_scale
add_executable(graph_scale EXCLUDE_FROM_ALL graph_scale.c)
target_link_libraries(graph_scale PRIVATE weir_vcs)
