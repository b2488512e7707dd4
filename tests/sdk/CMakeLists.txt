add_test(NAME CloudEventsSdk WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND sh -c "{ test -d node_modules || npm ci --no-audit --no-fund; } && node cloudevents.test.js")
set_tests_properties(CloudEventsSdk PROPERTIES ENVIRONMENT OUTBOXD=$<TARGET_FILE:outboxd> TIMEOUT 300)
