// An Oclgrind plugin that records what a launch did, for drivers.py to read through ctypes: the range of each buffer
// that was accessed, the loads from local memory, and the first error. It adds errors for undefined arithmetic and
// for a launch that takes too long.
#include <oclgrind/Context.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkItem.h>

// All that is needed of the LLVM that Oclgrind links, so that its headers need not be installed.
namespace llvm {
class Instruction {
public:
  bool hasNoSignedWrap() const;
};
} // namespace llvm
extern "C" int LLVMGetInstructionOpcode(const llvm::Instruction *);
extern "C" const llvm::Value *LLVMGetOperand(const llvm::Instruction *, unsigned);
enum Opcode { ADD = 8, SUB = 10, MUL = 12, UDIV = 14, SDIV = 15, UREM = 17, SREM = 18 };

using namespace oclgrind;

const size_t BUFFERS = 256;
struct Watched {
  uint64_t most_instructions, allows_races; // set by the host
  uint64_t instructions, local_loads, newest_buffer;
  uint64_t low[BUFFERS], high[BUFFERS]; // in bytes; `high` is 0 for a buffer that was not accessed
  char error[1024];
};
extern "C" {
Watched watched;
}

class Watch : public Plugin {
  void access(const Memory *memory, size_t address, size_t size) {
    size_t buffer = memory->extractBuffer(address), offset = memory->extractOffset(address);
    if (memory->getAddressSpace() != AddrSpaceGlobal || buffer >= BUFFERS) return;
    if (!watched.high[buffer] || offset < watched.low[buffer]) watched.low[buffer] = offset;
    if (offset + size > watched.high[buffer]) watched.high[buffer] = offset + size;
  }

  void check_arithmetic(const WorkItem *item, const llvm::Instruction *instruction, const TypedValue &result) {
    int opcode = LLVMGetInstructionOpcode(instruction);
    bool is_signed_division = opcode == SDIV || opcode == SREM;
    bool is_division = is_signed_division || opcode == UDIV || opcode == UREM;
    if (!is_division && !((opcode == ADD || opcode == SUB || opcode == MUL) && instruction->hasNoSignedWrap())) return;
    TypedValue left = item->getOperand(LLVMGetOperand(instruction, 0));
    TypedValue right = item->getOperand(LLVMGetOperand(instruction, 1));
    for (unsigned lane = 0; lane < result.num; lane++) {
      __int128 a = left.getSInt(lane), b = right.getSInt(lane), end = (__int128)1 << (8 * result.size - 1);
      if (is_division && !b) return m_context->logError("Division by zero");
      if (is_division && !is_signed_division) continue;
      __int128 exact = is_division ? a / b : opcode == ADD ? a + b : opcode == SUB ? a - b : a * b;
      if (exact < -end || exact >= end) return m_context->logError("Signed overflow");
    }
  }

public:
  using Plugin::Plugin;
  bool isThreadSafe() const override { return false; }
  void kernelBegin(const KernelInvocation *) override {
    watched.instructions = watched.local_loads = watched.error[0] = 0;
    memset(watched.high, 0, sizeof watched.high);
  }
  void log(MessageType type, const char *message) override {
    if (watched.allows_races && strstr(message, "data race at global")) return;
    if (type == ERROR && !watched.error[0]) snprintf(watched.error, sizeof watched.error, "%s", message);
  }
  void instructionExecuted(const WorkItem *item, const llvm::Instruction *instruction,
                           const TypedValue &result) override {
    if (++watched.instructions > watched.most_instructions) m_context->logError("Too many instructions");
    // Oclgrind catches this and ends the launch. Formatting every later error would take long.
    if (watched.error[0]) throw FatalError("stopped at the first error", __FILE__, __LINE__);
    check_arithmetic(item, instruction, result);
  }
  void memoryAllocated(const Memory *memory, size_t address, size_t, cl_mem_flags, const uint8_t *) override {
    if (memory->getAddressSpace() == AddrSpaceGlobal) watched.newest_buffer = memory->extractBuffer(address);
  }
  void memoryLoad(const Memory *memory, const WorkItem *, size_t address, size_t size) override {
    watched.local_loads += memory->getAddressSpace() == AddrSpaceLocal;
    access(memory, address, size);
  }
  void memoryStore(const Memory *memory, const WorkItem *, size_t address, size_t size, const uint8_t *) override {
    access(memory, address, size);
  }
  void memoryLoad(const Memory *memory, const WorkGroup *, size_t address, size_t size) override {
    access(memory, address, size);
  }
  void memoryStore(const Memory *memory, const WorkGroup *, size_t address, size_t size, const uint8_t *) override {
    access(memory, address, size);
  }
  void memoryAtomicLoad(const Memory *memory, const WorkItem *, AtomicOp, size_t address, size_t size) override {
    access(memory, address, size);
  }
};

extern "C" void initializePlugins(Context *context) { context->registerPlugin(new Watch(context)); }
