# The preset fuzz links each target with libFuzzer. Every other build replays its seeds as a test.
option(OUTBOXD_FUZZ "Link the fuzz targets with libFuzzer, which needs Clang" OFF)

if(OUTBOXD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  # Only the parsers, since the layers that hold them take minutes to compile with instrumentation.
  set(parsers
    core/clock core/hash core/json/scan core/json/validate core/json/view core/json/writer core/message_id
    core/messages core/text core/units
    http/percent http/server/request
    ingest/builder ingest/cloudevents ingest/content_encoding ingest/directives ingest/json_check ingest/keys ingest/parse
    store/log/part_codec store/log/segment store/recovery/cells
    deliver/formats deliver/sinks/postgres/rows deliver/sinks/postgres/sql_rows)
  list(TRANSFORM parsers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
  add_library(fuzz_base STATIC entry.cpp request.cpp ${parsers})
  target_include_directories(fuzz_base PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz_base PUBLIC -fsanitize=fuzzer Boost::headers CURL::libcurl OpenSSL::Crypto PkgConfig::xxhash fmt::fmt)
else()
  add_library(fuzz_base STATIC entry.cpp request.cpp replay.cpp)
  target_link_libraries(fuzz_base PUBLIC outbox_ingest outbox_deliver)
endif()
target_include_directories(fuzz_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_base PUBLIC PkgConfig::zstd SQLite::SQLite3 ZLIB::ZLIB simdjson::simdjson)

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seeds seeds/*)
if(NOT OUTBOXD_POSTGRES)
  list(REMOVE_ITEM targets plans)
endif()
foreach(name ${targets})
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_base)
  if(NOT OUTBOXD_FUZZ)
    add_test(NAME FuzzSeeds.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endforeach()
