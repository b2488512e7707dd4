add_test_folder(limits test_support ZLIB::ZLIB PkgConfig::zstd)
