if(OUTBOXD_POSTGRES)
  add_test_folder(sink_postgres conformance test_support PkgConfig::postgres)
  target_compile_definitions(sink_postgres_tests PRIVATE CLUSTER_TEMPLATES="${CMAKE_CURRENT_BINARY_DIR}")
endif()
