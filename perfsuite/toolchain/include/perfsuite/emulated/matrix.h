// One wave-wide d = a . b + c, for any matrix instruction. An instruction is described by a struct:
//
//   kSize, kDepth         a is kSize x kDepth, b is kDepth x kSize
//   Operand, kElements    what one lane brings of a or of b, and how many values that holds
//   Accumulator           what one lane brings of c: a vector of floats
//   value(operand, e)     element e of an operand, as a float
//   k_of(lane, e)         its place along k
//   row_of(lane, e)       the row of element e of an accumulator
//
// On every AMD target, lane l holds row l % kSize of a and column l % kSize of b, c and d.
#pragma once

#include <perfsuite/cpu.h>

namespace perfsuite::emulated {

template <class Element, unsigned count>
using Vector = Element __attribute__((ext_vector_type(count)));

__forceinline__ float bf16_value(unsigned short bits) {
  return __builtin_bit_cast(float, unsigned(bits) << 16);
}

template <class Instruction>
class MatrixMultiply {
 public:
  struct Share {
    typename Instruction::Operand a, b;
    typename Instruction::Accumulator sums;
  };

  static void run(const Meeting& meeting) {
    Matrix a, b;
    gather(meeting, &Share::a, a);
    gather(meeting, &Share::b, b);
    Line product[kSize];
    for (unsigned row = 0; row < kSize; ++row) {
      Line sum = 0;
      for (unsigned k = 0; k < kDepth; ++k) sum += a.values[k][row] * b.lines[k];
      product[row] = sum;
    }
    for_each_lane<Share>(meeting, [&](unsigned lane, Share& share) {
      for (unsigned element = 0; element < sizeof share.sums / sizeof(float); ++element) {
        share.sums[element] += product[Instruction::row_of(lane, element)][lane % kSize];
      }
    });
  }

 private:
  static constexpr unsigned kSize = Instruction::kSize, kDepth = Instruction::kDepth;
  static constexpr unsigned kElements = Instruction::kElements;
  // Any lanes beyond these repeat them, as on gfx1100.
  static constexpr unsigned kDistinctLanes = kSize * kDepth / kElements;

  using Line = Vector<float, kSize>;
  union Matrix {
    Line lines[kDepth];
    float values[kDepth][kSize];
  };

  // What the hardware leaves undefined becomes NaN: the share of a lane that has returned, and one
  // that differs from its repeat.
  static void gather(const Meeting& meeting, typename Instruction::Operand Share::* which,
                     Matrix& matrix) {
    const auto operand_of = [&](unsigned lane) {
      const bool present = meeting.active >> lane & 1;
      return present ? &(static_cast<const Share*>(meeting.operands[lane])->*which) : nullptr;
    };
    for (unsigned lane = 0; lane < kDistinctLanes; ++lane) {
      const auto* operand = operand_of(lane);
      for (unsigned twin = lane + kDistinctLanes; operand && twin < PERFSUITE_WAVE_SIZE;
           twin += kDistinctLanes) {
        const auto* repeat = operand_of(twin);
        if (!repeat || !same_bits(*operand, *repeat)) operand = nullptr;
      }
      for (unsigned element = 0; element < kElements; ++element) {
        matrix.values[Instruction::k_of(lane, element)][lane % kSize] =
            operand ? Instruction::value(*operand, element) : __builtin_nanf("");
      }
    }
  }

  template <class Operand>
  static bool same_bits(const Operand& left, const Operand& right) {
    unsigned char differences = 0;
    for (unsigned byte = 0; byte < sizeof(Operand); ++byte) {
      differences |= reinterpret_cast<const unsigned char*>(&left)[byte] ^
                     reinterpret_cast<const unsigned char*>(&right)[byte];
    }
    return !differences;
  }
};

template <class Instruction>
__forceinline__ typename Instruction::Accumulator multiply(typename Instruction::Operand a,
                                                           typename Instruction::Operand b,
                                                           typename Instruction::Accumulator c) {
  typename MatrixMultiply<Instruction>::Share mine = {a, b, c};
  meet(MatrixMultiply<Instruction>::run, &mine, /*whole_wave=*/true);
  return mine.sums;
}

}  // namespace perfsuite::emulated
