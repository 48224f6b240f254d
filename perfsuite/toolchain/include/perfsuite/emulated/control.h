// The instructions by which waves wait, whether a builtin or inline assembly asks for them.
#pragma once

#include <perfsuite/cpu.h>

namespace perfsuite::emulated {

// cpu_inline_asm.py has these numbers too.
enum class Control {
  kSyncLanes,
  kWaitPacked,
  kWaitVectorMemory,
  kWaitTensor,
  kWaitAsync,
  kBarrier,
  kBarrierSignal,
  kBarrierWait,
  kSleep,
};

constexpr int kWorkgroupBarrier = -1, kClusterBarrier = -3;

struct ControlInstruction {
  Control control;
  int operand;

  bool needs_whole_wave() const {
    return control >= Control::kBarrier && control <= Control::kBarrierWait;
  }

  static void run(const Meeting& meeting) {
    const void* first = meeting.operands[__builtin_ctzll(meeting.active)];
    const auto [control, operand] = *static_cast<const ControlInstruction*>(first);
    switch (control) {
      case Control::kSyncLanes:
        return;
      case Control::kWaitPacked:  // as gfx9 packs it; no later arch has copies under vmcnt
        return perfsuite_wait_for_copies(kVectorMemory, (operand & 15) | (operand >> 14 & 3) << 4);
      case Control::kWaitVectorMemory:
        return perfsuite_wait_for_copies(kVectorMemory, operand);
      case Control::kWaitTensor:
        return perfsuite_wait_for_copies(kTensor, operand);
      case Control::kWaitAsync:
        return perfsuite_wait_for_copies(kAsync, operand);
      case Control::kBarrier:
        perfsuite_barrier_signal();
        return perfsuite_barrier_wait();
      case Control::kBarrierSignal:
        return operand == kClusterBarrier ? perfsuite_cluster_signal() : perfsuite_barrier_signal();
      case Control::kBarrierWait:
        return operand == kClusterBarrier ? perfsuite_cluster_wait() : perfsuite_barrier_wait();
      case Control::kSleep:
        return perfsuite_pause_wave();
    }
  }
};

__forceinline__ void execute(Control control, int operand = 0) {
  ControlInstruction instruction = {control, operand};
  meet(ControlInstruction::run, &instruction, instruction.needs_whole_wave());
}

// Ends the launch in a way that emulation.py reports as `unchecked`, since the gap is ours.
#define PERFSUITE_NOT_EMULATED(what) perfsuite_fault("not emulated: " what)

extern "C"
    __attribute__((used)) void perfsuite_control(unsigned site, Control control, int operand) {
  ControlInstruction instruction = {control, operand};
  perfsuite_meet(site, ControlInstruction::run, &instruction, instruction.needs_whole_wave());
}

#ifdef __AVX__
#define PERFSUITE_MOVE "vmovups "
#define PERFSUITE_VECTOR "%ymm\\index"
#else
#define PERFSUITE_MOVE "movups "
#define PERFSUITE_VECTOR "%xmm\\index"
#endif

// Takes the same three arguments from the stack, and changes no register.
extern "C" __attribute__((used, naked)) void perfsuite_control_from_assembly() {
  // clang-format off
  asm("push %rbp; mov %rsp, %rbp\n"
      ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; push %\\name; .endr\n"
      "sub $512, %rsp; and $-32, %rsp\n"
      ".irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      PERFSUITE_MOVE PERFSUITE_VECTOR ", 32 * \\index(%rsp); .endr\n"
      "mov 16(%rbp), %edi; mov 24(%rbp), %esi; mov 32(%rbp), %edx\n"
      "call perfsuite_control\n"
      ".irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      PERFSUITE_MOVE "32 * \\index(%rsp), " PERFSUITE_VECTOR "; .endr\n"
      "lea -72(%rbp), %rsp\n"
      ".irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax; pop %\\name; .endr\n"
      "pop %rbp; ret");
  // clang-format on
}

#undef PERFSUITE_MOVE
#undef PERFSUITE_VECTOR

}  // namespace perfsuite::emulated
