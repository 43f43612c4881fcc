set(sweep ${PROJECT_BINARY_DIR}/bin/sweep)
add_cuda_program(${sweep} sweep.cu --extended-lambda --expt-relaxed-constexpr)
add_custom_target(bench DEPENDS ${sweep} warpfit)
