add_test_folder(recovery test_support SQLite::SQLite3)
target_compile_definitions(recovery_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
