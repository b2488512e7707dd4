add_library(loadgen STATIC
  agent.cpp bodies.cpp command_line.cpp connection.cpp event_loop.cpp events.cpp histogram.cpp http.cpp ledger.cpp
  process.cpp producer.cpp progress.cpp protocol.cpp receiver.cpp report.cpp rig.cpp scenarios.cpp socket.cpp tls.cpp
  units.cpp)
target_include_directories(loadgen PUBLIC ..)
target_link_libraries(loadgen PRIVATE CLI11::CLI11 fmt::fmt OpenSSL::SSL)

add_executable(outbox-loadgen main.cpp)
target_link_libraries(outbox-loadgen PRIVATE loadgen allocator fmt::fmt)
