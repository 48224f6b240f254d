// Allocations lie between inaccessible pages, so that a stray access kills the process.
#include "stream.h"

namespace perfsuite {
namespace {

constexpr size_t kAlignment = 256;      // as hipMalloc's
constexpr size_t kMoatBytes = 1 << 24;  // costs only address space

struct Allocation {
  Allocation* next_registered;
  char* start;
  size_t bytes;
  bool pinned;
  char* mapping;
  size_t mapped_bytes;
};

Registry<Allocation> allocations;

hipError_t allocate(void** pointer, size_t bytes, bool pinned) {
  if (!pointer) return hipErrorInvalidValue;
  *pointer = nullptr;
  if (!bytes) return hipSuccess;
  if (bytes > machine.memory_bytes) return hipErrorOutOfMemory;
  const size_t usable = round_up(bytes, kPageBytes), mapped = usable + 2 * kMoatBytes;
  char* mapping = map_pages(mapped, kNoAccess, 0);
  if (!mapping) return hipErrorOutOfMemory;
  if (mprotect(mapping + kMoatBytes, usable, kReadWrite)) {
    munmap(mapping, mapped);
    return hipErrorOutOfMemory;
  }
  // Overruns are commoner than underruns, so the end is what touches the moat.
  char* start = mapping + kMoatBytes + usable - round_up(bytes, kAlignment);
  Allocation* allocation = create<Allocation>();
  *allocation = {nullptr, start, bytes, pinned, mapping, mapped};
  allocations.add(allocation);
  *pointer = start;
  return hipSuccess;
}

Allocation* holding(const void* pointer, size_t bytes) {
  return allocations.find([&](const Allocation& allocation) {
    const size_t offset = size_t(pointer) - size_t(allocation.start);
    return offset < allocation.bytes && bytes <= allocation.bytes - offset;
  });
}

hipError_t release(void* pointer, bool pinned) {
  if (!pointer) return hipSuccess;
  Allocation* allocation = holding(pointer, 0);
  if (!allocation || allocation->start != pointer || allocation->pinned != pinned) {
    return hipErrorInvalidValue;
  }
  hipDeviceSynchronize();
  allocations.remove(allocation);
  munmap(allocation->mapping, allocation->mapped_bytes);
  free(allocation);
  return hipSuccess;
}

hipError_t copy(void* to, const void* from, size_t bytes, bool to_device, Stream* stream) {
  if (!bytes) return hipSuccess;
  const void *on_device = to_device ? to : from, *on_host = to_device ? from : to;
  const bool pageable = !holding(on_host, 0);
  if (!on_host || !holding(on_device, bytes) || (!pageable && !holding(on_host, bytes))) {
    return hipErrorInvalidValue;
  }
  const hipError_t status =
      enqueue(stream, {.kind = Command::kCopy, .to = to, .from = from, .bytes = bytes});
  // HIP copies synchronously unless the host's memory is pinned.
  return status == hipSuccess && pageable ? hipStreamSynchronize(stream) : status;
}

}  // namespace

HIP_API hipError_t hipMalloc(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, false);
}

HIP_API hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned) {
  return allocate(pointer, bytes, true);
}

HIP_API hipError_t hipFree(void* pointer) { return release(pointer, false); }
HIP_API hipError_t hipHostFree(void* pointer) { return release(pointer, true); }

HIP_API hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  const Allocation* allocation = holding(on_host, 0);
  if (!on_device || flags || !allocation || !allocation->pinned) return hipErrorInvalidValue;
  *on_device = on_host;
  return hipSuccess;
}

HIP_API hipError_t hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, true, stream);
}

HIP_API hipError_t hipMemcpyDtoHAsync(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, false, stream);
}

HIP_API hipError_t hipMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
  if (!bytes) return hipSuccess;
  if (!holding(to, bytes)) return hipErrorInvalidValue;
  return enqueue(stream, {.kind = Command::kFill, .to = to, .bytes = bytes, .value = value});
}

}  // namespace perfsuite
