if(OUTBOXD_MQTT)
  add_test_folder(sink_mqtt conformance test_support)
endif()
