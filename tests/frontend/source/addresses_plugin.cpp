// An Oclgrind plugin that writes every access to global or local memory to the file in $ADDRESSES_FILE.
// A row is eight 64-bit numbers: kind, address space, buffer, offset, bytes, and the work-item's global id.
#include <oclgrind/Context.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkItem.h>

using namespace oclgrind;

class Addresses : public Plugin {
  enum Kind { READ, WRITE, ALLOCATE };
  FILE *file = fopen(getenv("ADDRESSES_FILE"), "wb");

  void row(Kind kind, const Memory *memory, size_t address, size_t size, Size3 id) {
    uint64_t space = memory->getAddressSpace();
    uint64_t numbers[] = {kind, space, memory->extractBuffer(address), memory->extractOffset(address), size,
                          id.x, id.y,  id.z};
    if (space != AddrSpacePrivate) fwrite(numbers, sizeof numbers, 1, file);
  }

public:
  using Plugin::Plugin;
  bool isThreadSafe() const override { return false; }
  void kernelEnd(const KernelInvocation *) override { fflush(file); }
  void memoryAllocated(const Memory *memory, size_t address, size_t size, cl_mem_flags, const uint8_t *) override {
    row(ALLOCATE, memory, address, size, Size3(0, 0, 0));
  }
  void memoryLoad(const Memory *memory, const WorkItem *item, size_t address, size_t size) override {
    row(READ, memory, address, size, item->getGlobalID());
  }
  void memoryStore(const Memory *memory, const WorkItem *item, size_t address, size_t size, const uint8_t *) override {
    row(WRITE, memory, address, size, item->getGlobalID());
  }
  void memoryAtomicLoad(const Memory *memory, const WorkItem *item, AtomicOp, size_t address, size_t size) override {
    row(READ, memory, address, size, item->getGlobalID());
    row(WRITE, memory, address, size, item->getGlobalID());
  }
};

extern "C" void initializePlugins(Context *context) { context->registerPlugin(new Addresses(context)); }
