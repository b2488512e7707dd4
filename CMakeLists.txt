cmake_minimum_required(VERSION 3.25)
project(outboxd VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(OUTBOXD_TESTS "Build the tests and benchmarks" ON)
set(OUTBOXD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(OUTBOXD_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOXD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OUTBOXD_SANITIZE})
endif()
if(OUTBOXD_SANITIZE STREQUAL "thread")
  # Asio uses fences, which GCC warns that it cannot instrument.
  add_compile_options(-Wno-tsan)
endif()

include(cmake/packages.cmake)

add_subdirectory(src)
add_subdirectory(tools/loadgen)
include(cmake/install.cmake)
if(OUTBOXD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
