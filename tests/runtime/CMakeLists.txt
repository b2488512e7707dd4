add_test_folder(runtime outbox_runtime loadgen)
