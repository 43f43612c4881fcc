include(${CMAKE_CURRENT_LIST_DIR}/warpfitTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddCheck.cmake)
