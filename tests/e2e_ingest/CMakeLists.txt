add_test_folder(e2e_ingest test_support SQLite::SQLite3)

function(add_scenario name)
  add_test(NAME Scenario.${name}
           COMMAND outbox-loadgen ${ARGN} --agent $<TARGET_FILE:outboxd> --scratch ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(Scenario.${name} PROPERTIES TIMEOUT 300)
endfunction()

add_scenario(KillsUnderLoadLoseNothing crash --kills 5 --connections 16)
add_scenario(ABacklogDrainsAfterAnOutageAndAKill outage --messages 20000 --batch 100 --connections 4 --restart)
