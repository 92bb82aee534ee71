add_library(weir_fuzz_targets STATIC targets.c contract.c)
weir_expose(weir_fuzz_targets tests/fuzz)
target_link_libraries(weir_fuzz_targets PUBLIC weir_server)

add_executable(fuzz_replay replay.c)
target_link_libraries(fuzz_replay PRIVATE weir_fuzz_targets)
add_test(NAME fuzz_replay COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/corpus)

# Needs clang: see `make fuzz`.
add_executable(fuzz EXCLUDE_FROM_ALL libfuzzer.c)
target_link_libraries(fuzz PRIVATE weir_fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
