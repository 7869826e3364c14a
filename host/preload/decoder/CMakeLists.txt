find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

add_library(hcasim_decoder SHARED decoder.cpp)
set_target_properties(hcasim_decoder PROPERTIES
  OUTPUT_NAME hcasim-decoder
  LIBRARY_OUTPUT_DIRECTORY ${HCASIM_LIB_DIR}
  CXX_VISIBILITY_PRESET hidden
  LINKER_LANGUAGE C
  LINK_FLAGS "-Wl,-z,now,-z,defs")
target_include_directories(hcasim_decoder SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
target_compile_options(hcasim_decoder PRIVATE -fno-sanitize=all -fno-exceptions -fno-rtti)
target_link_libraries(hcasim_decoder PRIVATE ${ZYDIS_LIBRARY})
