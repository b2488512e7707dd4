add_test_folder(store outbox_store rapidcheck)
