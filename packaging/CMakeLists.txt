# What `cmake --install` puts in place, and the .deb that CPack makes of it.
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})
set(root ${PROJECT_SOURCE_DIR})

install(TARGETS tiermix)
# Keeps the way to a library outside the system's folders, such as a newer librdkafka.
set_target_properties(tiermix PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# Laid out as in the source, so that the manual's links work.
install(FILES ${root}/README.md ${root}/CHANGELOG.md ${root}/CONTRIBUTING.md ${root}/LICENSE
        DESTINATION ${share}/tiermix)
install(DIRECTORY ${root}/config ${root}/docs ${root}/proto DESTINATION ${share}/tiermix
        PATTERN CMakeLists.txt EXCLUDE)
install(FILES ${root}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

install(FILES tiermix.service DESTINATION lib/systemd/system)
install(FILES tiermix.sysusers DESTINATION lib/sysusers.d RENAME tiermix.conf)
install(FILES completion/tiermix.bash DESTINATION ${share}/bash-completion/completions RENAME tiermix)
install(FILES completion/tiermix.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _tiermix)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tiermix maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "stream processor for buyers' trades by seller level")
set(CPACK_PACKAGE_DESCRIPTION
    "Keeps each buyer's share of trades at each seller level current, over a\n\
moving window of days. It reads Kafka topics or files, and publishes each\n\
row exactly once.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
# The libraries come from the binary itself. The rest are for time zones and for making the user.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libsasl2-modules-gssapi-mit)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
