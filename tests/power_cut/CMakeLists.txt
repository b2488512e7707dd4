add_test_folder(power_cut test_support SQLite::SQLite3)
# See seeds.cpp.
target_link_options(power_cut_tests PRIVATE LINKER:--wrap=getentropy)
