include(GoogleTest)

add_executable(loadgen_tests
  command_line_test.cpp events_test.cpp histogram_test.cpp ledger_test.cpp loopback_test.cpp parsers_test.cpp
  protocol_test.cpp report_test.cpp)
target_link_libraries(loadgen_tests PRIVATE loadgen simdjson::simdjson GTest::gtest_main)
gtest_discover_tests(loadgen_tests TEST_PREFIX loadgen.)
