add_test_folder(core outbox_core Boost::json)
