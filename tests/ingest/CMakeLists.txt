add_test_folder(ingest test_support ZLIB::ZLIB PkgConfig::zstd)
