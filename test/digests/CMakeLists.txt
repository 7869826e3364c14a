pkg_check_modules(RdmaCm REQUIRED IMPORTED_TARGET librdmacm)

file(GLOB cases CONFIGURE_DEPENDS guest/*.cpp)
add_executable(digest_guest ${cases})
target_link_libraries(digest_guest PRIVATE hcasim_guest_kit hcasim_qp_kit PkgConfig::RdmaCm)

add_library(hcasim_digests STATIC digest.cpp workloads.cpp)
target_link_libraries(hcasim_digests PUBLIC hcasim_test_support PRIVATE fmt::fmt)
target_compile_definitions(hcasim_digests PRIVATE
  DIGEST_GUEST="$<TARGET_FILE:digest_guest>"
  DIGEST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/expected")
add_dependencies(hcasim_digests hcasim digest_guest)

add_executable(rewrite_digests rewrite.cpp)
target_link_libraries(rewrite_digests PRIVATE hcasim_digests)

add_subdirectory(checks)
