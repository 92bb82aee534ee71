# Built by `make bench`.
add_executable(fill EXCLUDE_FROM_ALL fill.c)
weir_expose(fill tests/bench/load)
target_link_libraries(fill PRIVATE weir_catalog)

add_executable(load EXCLUDE_FROM_ALL load/main.c load/connection.c load/fiber.c load/workload.c)
weir_expose(load tests/bench/load)
target_link_libraries(load PRIVATE weir_base)

add_executable(ceiling EXCLUDE_FROM_ALL ceiling.c)
target_link_libraries(ceiling PRIVATE weir_base PkgConfig::libmicrohttpd)
