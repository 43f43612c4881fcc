#include <algorithm>
#include <array>

#include "shims/cudart/api.hpp"

namespace {

struct Description {
  cudaError_t code;
  const char* name;
  const char* text;
};

#define WARPFIT_DESCRIBE(code, text) \
  Description { code, #code, text }

// The codes that the shim returns, and those that libraries commonly make up themselves.
constexpr std::array descriptions{
    WARPFIT_DESCRIBE(cudaSuccess, "no error"),
    WARPFIT_DESCRIBE(cudaErrorInvalidValue, "invalid argument"),
    WARPFIT_DESCRIBE(cudaErrorMemoryAllocation, "out of memory"),
    WARPFIT_DESCRIBE(cudaErrorInitializationError, "initialization error"),
    WARPFIT_DESCRIBE(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    WARPFIT_DESCRIBE(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    WARPFIT_DESCRIBE(cudaErrorInvalidSymbol, "invalid device symbol"),
    WARPFIT_DESCRIBE(cudaErrorInvalidChannelDescriptor, "invalid channel descriptor"),
    WARPFIT_DESCRIBE(cudaErrorInvalidFilterSetting, "linear filtering not supported for non-float type"),
    WARPFIT_DESCRIBE(cudaErrorInvalidNormSetting, "read as normalized float not supported for data type"),
    WARPFIT_DESCRIBE(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    WARPFIT_DESCRIBE(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    WARPFIT_DESCRIBE(cudaErrorInvalidDeviceFunction, "invalid device function"),
    WARPFIT_DESCRIBE(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    WARPFIT_DESCRIBE(cudaErrorInvalidDevice, "invalid device ordinal"),
    WARPFIT_DESCRIBE(cudaErrorUnsupportedLimit, "limit is not supported on this architecture"),
    WARPFIT_DESCRIBE(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    WARPFIT_DESCRIBE(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    WARPFIT_DESCRIBE(cudaErrorFileNotFound, "file not found"),
    WARPFIT_DESCRIBE(cudaErrorSymbolNotFound, "named symbol not found"),
    WARPFIT_DESCRIBE(cudaErrorDeviceUninitialized, "invalid device context"),
    WARPFIT_DESCRIBE(cudaErrorNotReady, "device not ready"),
    WARPFIT_DESCRIBE(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    WARPFIT_DESCRIBE(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    WARPFIT_DESCRIBE(cudaErrorDevicesUnavailable, "CUDA-capable device(s) is/are busy or unavailable"),
    WARPFIT_DESCRIBE(cudaErrorInvalidClusterSize,
                     "a kernel launch error has occurred due to cluster misconfiguration"),
    WARPFIT_DESCRIBE(cudaErrorAssert, "device-side assert triggered"),
    WARPFIT_DESCRIBE(cudaErrorHostMemoryAlreadyRegistered,
                     "part or all of the requested memory range is already mapped"),
    WARPFIT_DESCRIBE(cudaErrorHostMemoryNotRegistered,
                     "pointer does not correspond to a registered memory region"),
    WARPFIT_DESCRIBE(cudaErrorLaunchFailure, "unspecified launch failure"),
    WARPFIT_DESCRIBE(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
    WARPFIT_DESCRIBE(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    WARPFIT_DESCRIBE(cudaErrorPeerAccessNotEnabled, "peer access has not been enabled"),
    WARPFIT_DESCRIBE(cudaErrorPeerAccessUnsupported,
                     "peer access is not supported between these two devices"),
    WARPFIT_DESCRIBE(cudaErrorNotPermitted, "operation not permitted"),
    WARPFIT_DESCRIBE(cudaErrorNotSupported, "operation not supported"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureInvalidated,
                     "operation failed due to a previous error during capture"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureMerge,
                     "operation would result in a merge of separate capture sequences"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureIsolation,
                     "dependency created on uncaptured work in another stream"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureImplicit,
                     "operation would make the legacy stream depend on a capturing blocking stream"),
    WARPFIT_DESCRIBE(cudaErrorStreamCaptureWrongThread,
                     "attempt to terminate a thread-local capture sequence from another thread"),
    WARPFIT_DESCRIBE(cudaErrorCapturedEvent,
                     "operation not permitted on an event last recorded in a capturing stream"),
    WARPFIT_DESCRIBE(cudaErrorGraphExecUpdateFailure,
                     "the graph update was not performed because it included changes which violated "
                     "constraints specific to instantiated graph update"),
    WARPFIT_DESCRIBE(cudaErrorUnknown, "unknown error"),
};

Description describe(cudaError_t code) {
  const auto* const found = std::ranges::find(descriptions, code, &Description::code);
  return found != descriptions.end()
             ? *found
             : Description{code, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

const char* cudaGetErrorName(cudaError_t code) { return describe(code).name; }

const char* cudaGetErrorString(cudaError_t code) { return describe(code).text; }
