add_test_folder(sink_http conformance test_support)

add_test(NAME StandardWebhooksVerifier WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND sh -c "{ test -d node_modules || npm ci --no-audit --no-fund; } && node webhooks.test.js")
set_tests_properties(StandardWebhooksVerifier PROPERTIES ENVIRONMENT OUTBOXD=$<TARGET_FILE:outboxd> TIMEOUT 300)
