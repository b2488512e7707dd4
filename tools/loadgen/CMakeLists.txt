add_library(loadgen STATIC events.cpp)
target_include_directories(loadgen PUBLIC ..)
