if(OUTBOXD_KAFKA)
  add_test_folder(sink_kafka conformance test_support PkgConfig::kafka)
endif()
