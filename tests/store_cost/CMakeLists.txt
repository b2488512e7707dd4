add_test_folder(store_cost outbox_store SQLite::SQLite3 test_support)
