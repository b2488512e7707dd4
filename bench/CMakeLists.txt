add_executable(outbox-bench ingest_bench.cpp store_bench.cpp)
target_link_libraries(outbox-bench PRIVATE outbox_ingest outbox_deliver loadgen allocator benchmark::benchmark_main)

add_executable(outbox-bench-pull pull/main.cpp pull/outbox_queue.cpp pull/redis_queue.cpp)
target_link_libraries(outbox-bench-pull PRIVATE loadgen allocator CLI11::CLI11 fmt::fmt simdjson::simdjson)

add_library(outbox-slow-sync MODULE slow_sync.cpp)
set_target_properties(outbox-slow-sync PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(outbox-slow-sync PRIVATE ${CMAKE_DL_LIBS})
