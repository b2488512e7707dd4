add_test_folder(app test_support SQLite::SQLite3)
