weir_layer(server coordinator/server weir_api)
