weir_layer(server coordinator/server weir_api)

add_executable(weir-server main.c)
target_link_libraries(weir-server PRIVATE weir_server)

install(TARGETS weir-server)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)

add_custom_command(
  OUTPUT weir-server.8
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:weir-server> -DOUTPUT=weir-server.8
          -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
  DEPENDS weir-server manual.cmake
  VERBATIM)
add_custom_target(weir_server_manual ALL DEPENDS weir-server.8)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weir-server.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
