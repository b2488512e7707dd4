# These check text, scripts and packaging, to which a sanitizer adds only time.
if(OUTBOXD_SANITIZE)
  return()
endif()

# `packages` is the folder of the npm project that the test needs.
function(add_shipped_test name packages)
  add_test(NAME Shipped.${name} COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/${name}.test.js)
  set_tests_properties(Shipped.${name} PROPERTIES
                       ENVIRONMENT OUTBOXD=$<TARGET_FILE:outboxd> FIXTURES_REQUIRED ${packages} TIMEOUT 300)
endfunction()

foreach(packages examples tests/shipped)
  add_test(NAME Shipped.npm:${packages} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/${packages}
           COMMAND sh -c "test -d node_modules || npm ci --no-audit --no-fund")
  set_tests_properties(Shipped.npm:${packages} PROPERTIES FIXTURES_SETUP ${packages} TIMEOUT 600)
endforeach()

add_shipped_test(examples examples)
add_shipped_test(manual tests/shipped)
add_shipped_test(deploy tests/shipped)
