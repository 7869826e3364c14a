# test/system/install/packaged_labs.sh checks every starter and solution.
foreach(part RANGE 1 9)
  add_test(NAME Labs.TheFiguresInTheAnswersOfLab${part}AreMeasured
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/answers.py ${PROJECT_SOURCE_DIR}/scenarios/labs ${part})
  # They share the objects of the benches, so they take turns.
  set_tests_properties(Labs.TheFiguresInTheAnswersOfLab${part}AreMeasured PROPERTIES
    TIMEOUT 120 RESOURCE_LOCK lab_objects
    ENVIRONMENT "LAB_BUILD=${CMAKE_CURRENT_BINARY_DIR}/objects;CXX=${CMAKE_CXX_COMPILER}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${HCASIM_BIN_DIR}")
endforeach()
