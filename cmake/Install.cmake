include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS pmgpu EXPORT pmgpu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS pmgpu_cli pmgpu-bench)
install(PROGRAMS bench/charts.py TYPE BIN RENAME pmgpu-charts)
install(DIRECTORY include/pmgpu TYPE INCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA OPTIONAL)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pmgpu)
install(EXPORT pmgpu NAMESPACE pmgpu:: FILE pmgpuTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/pmgpuConfig.cmake.in package/pmgpuConfig.cmake @ONLY)
# Every release keeps what the earlier ones offered.
write_basic_package_version_file(package/pmgpuConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pmgpu project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "The command line, the bench suite, and the library with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only a program that links the library needs these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "pkg-config, libpmem2-dev, liburing-dev, libisal-dev, libhwy-dev, libzstd-dev, libblkid-dev, libfmt-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-matplotlib)
include(CPack)
