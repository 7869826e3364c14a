if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(machine x86_64/*.cpp x86_64/*.S cache/*.cpp counted/*.cpp counted/*.S)
  add_subdirectory(decoder)
else()
  set(machine portable/*.cpp)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp calls/*.cpp mlx5/*.cpp ${machine})

add_library(hcasim_preload SHARED ${sources})
set_target_properties(hcasim_preload PROPERTIES
  OUTPUT_NAME hcasim-preload
  LIBRARY_OUTPUT_DIRECTORY ${HCASIM_LIB_DIR}
  CXX_VISIBILITY_PRESET hidden
  LINKER_LANGUAGE C)
target_include_directories(hcasim_preload SYSTEM PRIVATE ${Verbs_INCLUDE_DIRS})
target_compile_options(hcasim_preload PRIVATE
  -U_FORTIFY_SOURCE -fno-sanitize=all -fasynchronous-unwind-tables -ftls-model=initial-exec
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
# It starts before every other library, so that their constructors are simulated too. That rules out the
# C++ runtime, and lazy binding would run the loader inside our signal handlers.
set_target_properties(hcasim_preload PROPERTIES LINK_FLAGS "-Wl,-z,initfirst,-z,now,-z,defs")
set_source_files_properties(freestanding.cpp libc_calls.cpp libc_clocks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(freestanding.cpp PROPERTIES COMPILE_OPTIONS "-ffreestanding;-fno-builtin")
if(TARGET hcasim_decoder)
  add_dependencies(hcasim_preload hcasim_decoder)
  # Only the lower halves of the program's vector registers are saved when it leaves the cache.
  target_compile_options(hcasim_preload PRIVATE -mno-avx)
endif()
