add_test_folder(database outbox_store loadgen SQLite::SQLite3)
