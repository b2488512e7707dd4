add_test_folder(access test_support OpenSSL::SSL)

add_test(NAME ProvidersSignatures WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND sh -c "{ test -d node_modules || npm ci --no-audit --no-fund; } && node providers.test.js")
set_tests_properties(ProvidersSignatures PROPERTIES ENVIRONMENT OUTBOXD=$<TARGET_FILE:outboxd> TIMEOUT 300)

add_test(NAME LoadgenOverTlsWithAToken
         COMMAND outbox-loadgen crash --agent $<TARGET_FILE:outboxd> --tls --token secret --seed 1 --kills 2
                 --kill-within 100ms --connections 8 --batch 200 --rate 20k)
