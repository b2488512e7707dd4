# An object library, or the linker would drop tests that nothing refers to.
add_library(conformance OBJECT suite.cpp valve.cpp)
target_link_libraries(conformance PUBLIC test_support)
