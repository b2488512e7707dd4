add_test_folder(e2e_ingest test_support SQLite::SQLite3 ZLIB::ZLIB PkgConfig::zstd)
