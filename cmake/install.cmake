# What `cmake --install` copies, and the Debian package that CPack makes of it.
include(GNUInstallDirs)

target_link_options(outboxd PRIVATE LINKER:-z,relro,-z,now)

set(manual ${PROJECT_BINARY_DIR}/outboxd.1.gz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS docs/outboxd.1)
execute_process(COMMAND gzip -9n INPUT_FILE ${PROJECT_SOURCE_DIR}/docs/outboxd.1 OUTPUT_FILE ${manual}
                COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS outboxd)
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC REGEX "/(outboxd\\.1|node_modules|package-lock\\.json|\\.[^/]*)$" EXCLUDE)

# Only in the package, since these go outside the prefix and need its user.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
install(FILES ${debian}/outboxd.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${debian}/outboxd.toml DESTINATION /etc/outboxd COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${debian}/environment DESTINATION /etc/outboxd PERMISSIONS OWNER_READ OWNER_WRITE
        COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} outboxd program / ${PROJECT_BINARY_DIR} outboxd service /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "outboxd maintainers <maintainers@outboxd.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "durable store-and-forward agent")
set(CPACK_PACKAGE_DESCRIPTION "Producers POST messages to outboxd. It syncs them to a local outbox, and
delivers them to webhooks, Google Pub/Sub, PostgreSQL, Kafka, MQTT, files or
pulling workers, through outages and crashes.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
