weir_layer(server coordinator/server weir_api)

add_executable(weir-server main.c)
target_link_libraries(weir-server PRIVATE weir_server)

install(TARGETS weir-server)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
