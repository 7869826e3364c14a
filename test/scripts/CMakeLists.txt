add_test(NAME Layers.EachBrokenRuleIsFound COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.sh ${PROJECT_SOURCE_DIR})
