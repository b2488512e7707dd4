add_test(NAME Console.Install WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND sh -c "test -d node_modules || npm ci --no-audit --no-fund")
set_tests_properties(Console.Install PROPERTIES FIXTURES_SETUP console_packages)

file(GLOB scripts CONFIGURE_DEPENDS *.test.js)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  add_test(NAME Console.${name} COMMAND node ${script})
  set_tests_properties(Console.${name} PROPERTIES FIXTURES_REQUIRED console_packages TIMEOUT 300
                                                  ENVIRONMENT OUTBOXD=$<TARGET_FILE:outboxd>)
endforeach()
