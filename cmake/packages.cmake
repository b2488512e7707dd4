# Every dependency is a system package; scripts/install-packages has their Debian names.
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)

if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # Keeps fmt::format in <fmt/core.h>.
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Sanitizers bring their own allocator.
add_library(allocator INTERFACE)
if(NOT OUTBOXD_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(allocator INTERFACE PkgConfig::jemalloc)
  # conda-forge's build misnames aligned_alloc, so its free() would crash on what Asio got from glibc's.
  include(CheckLibraryExists)
  check_library_exists(jemalloc __aligned_alloc ${jemalloc_LIBDIR} JEMALLOC_MISNAMES_ALIGNED_ALLOC)
  if(JEMALLOC_MISNAMES_ALIGNED_ALLOC)
    target_compile_definitions(Boost::headers INTERFACE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC)
  endif()
endif()

if(OUTBOXD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  find_package(benchmark REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()
