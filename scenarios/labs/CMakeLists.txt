# The script `lab` builds the labs, as a student's file may be anywhere. This target is for linters and editors.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(lab_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(lab_sources PRIVATE common)
target_link_libraries(lab_sources PRIVATE scenario_connection)
set_target_properties(lab_sources PROPERTIES UNITY_BUILD OFF)

# What `hcasim lab init` copies.
if(TARGET hcasim)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.md *.svg *.h *.cpp lab fabric.txt compiler.txt)
  foreach(file ${files})
    configure_file(${file} ${HCASIM_LIB_DIR}/labs/${file} COPYONLY)
  endforeach()
  foreach(file connection.h connection.cpp)
    configure_file(../common/${file} ${HCASIM_LIB_DIR}/labs/common/${file} COPYONLY)
  endforeach()
endif()
