hcasim_sources(sources)
add_library(hcasim_provider MODULE ${sources})
set_target_properties(hcasim_provider PROPERTIES
  OUTPUT_NAME hcasim-provider
  LIBRARY_OUTPUT_DIRECTORY ${HCASIM_LIB_DIR}
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(hcasim_provider PRIVATE PkgConfig::Verbs ${CMAKE_DL_LIBS})
target_link_options(hcasim_provider PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)

# libibverbs appends its private ABI number to the path in RDMAV_DRIVERS. One library serves them all.
file(MAKE_DIRECTORY ${HCASIM_LIB_DIR})
foreach(number 34 57 59 64 65)
  file(CREATE_LINK libhcasim-provider.so ${HCASIM_LIB_DIR}/libhcasim-rdmav${number}.so SYMBOLIC)
endforeach()
