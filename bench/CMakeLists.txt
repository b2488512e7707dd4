add_executable(outbox-bench ingest_bench.cpp store_bench.cpp)
target_link_libraries(outbox-bench PRIVATE outbox_ingest outbox_deliver loadgen allocator benchmark::benchmark_main)
