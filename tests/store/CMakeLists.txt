add_test_folder(store outbox_store loadgen rapidcheck)
