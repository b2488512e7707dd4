if(OUTBOXD_PUBSUB)
  add_test_folder(sink_pubsub conformance test_support OpenSSL::Crypto)
endif()
