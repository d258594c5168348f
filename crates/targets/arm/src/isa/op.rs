//! The instruction table, with the Thumb encodings. In the syntax, a part in parentheses is left out when its operand is zero.
//!
//! Suffixes name the operands: `R` a register, `I` an immediate, `RS` a shifted register, `S` and `D` single and
//! double precision, and `N` a 16-bit form. Instruction selection uses only wide rows and pseudos.
//!
//! A row names its latency class unless that follows from what it `is`, or it is the short form of another.

use tinsmith_mir::LatencyClass::*;
use tinsmith_mir::{Opcode, Props, Units};

use super::Kind::{self, *};
use super::reg::{self, CORE_SCRATCH, FLAGS, GENERAL, LOW, PC, units};
use super::row::{OperandSpec, Row, instructions, joined};
use super::system::*;
use super::{mve, neon};
use crate::Features;

/// The longest table of a [`SWITCH`]: `tbh` must reach past the table and a branch for each entry.
pub const MAX_SWITCH_ENTRIES: usize = 16384;

const STACK: Units = units(reg::SP);
const LINK: Units = units(reg::LR);
const FP_FLAGS: Units = units(reg::FPSCR);
pub(super) const EVEN: Units = Units(0x5555);
pub(super) const ODD: Units = Units(0x0aaa);
/// What a return address is signed from, and where the signature goes.
const SIGNED: Units = LINK.union(STACK);
const SIGNATURE: Units = units(reg::IP);
pub(super) const RETURNING: Units = Units::span(0, 13).union(units(PC));

pub(super) const R: Kind = Core(GENERAL);
pub(super) const BASE: Kind = Core(GENERAL.union(STACK));
const LO: Kind = Core(LOW);
const SP: Kind = Core(STACK);
const S: Kind = Single;
const D: Kind = Double;
const COUNTER: Kind = Core(LINK);
const CP: Kind = Numbered('p');
const CR: Kind = Numbered('c');
const MODE: Kind = Range(0, 31);
const BACK: Kind = Mark('!');

const LOAD: Props = Props::LOAD;
const STORE: Props = Props::STORE;
const EFFECT: Props = Props::SIDE_EFFECT;
const ORDERED: Props = LOAD.union(STORE).union(EFFECT);
const CALL: Props = Props::CALL;
const BRANCH: Props = Props::BRANCH;
const RETURN: Props = Props::RETURN;
const CONDITIONAL: Props = Props::CONDITIONAL;
const UNWINDS: Props = BRANCH.union(Props::CONDITIONAL).union(EFFECT);
const INDIRECT: Props = Props::INDIRECT;
const MOVE: Props = Props::MOVE;
const COMMUTES: Props = Props::COMMUTATIVE;

const T2: Features = Features::THUMB2;
const V5: Features = Features::V5;
const V6: Features = Features::V6;
const V8: Features = Features::V8;
const V6K: Features = Features::V6K;
const MICRO: Features = Features::M_PROFILE;
const NOT_MICRO: Features = Features::HAS_A32;
const MOVE_WIDE: Features = Features::MOVE_WIDE;
const EXCLUSIVE: Features = Features::EXCLUSIVE;
const BARRIERS: Features = Features::DATA_BARRIER;
const SECURE: Features = Features::SECURITY;
const V8_1M: Features = Features::V8_1M.union(SECURE);
const LOB: Features = Features::LOB.union(V8_1M);
const LONG_SHIFTS: Features = Features::MVE.union(V8_1M);
const AUTHENTICATION: Features = Features::PACBTI.union(V8_1M);
const CDE: Features = Features::CDE.union(MICRO);
const CRC: Features = Features::CRC;
const DSP: Features = Features::DSP;
const DIVIDE: Features = Features::DIVIDE;
const ACQUIRE: Features = Features::ACQUIRE_RELEASE;
const FP_REGS: Features = Features::FP_REGS;
const FP16: Features = Features::FP16;
const VFP2: Features = Features::VFP2;
const VFP3: Features = Features::VFP3;
const VFP4: Features = Features::VFP4;
const FPV5: Features = Features::FPV5;
const HALF: Features = VFP2.union(Features::FULL_FP16);
const DOUBLE: Features = VFP2.union(Features::FP64);

/// The number of opcodes, with the generic ones and those of vectors.
pub const COUNT: usize = mve::END as usize;

pub(super) static ROWS: [Row; COUNT] = joined(&[TABLE, neon::TABLE, mve::TABLE]);

instructions! {
    first: Opcode::FIRST_TARGET, prefix: "", each: std::convert::identity;

    // Data processing: with an immediate, a register, or a shifted register.
    AND_RI      "and $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i00000Snnnn 0iiiddddiiiiiiii";
    AND_RR      "and $d, $n, $m"                   [d=R, n:R, m:R]                                "11101010000Snnnn 0000dddd0000mmmm" is(COMMUTES);
    AND_RS      "and $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101010000Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    BIC_RI      "bic $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i00001Snnnn 0iiiddddiiiiiiii";
    BIC_RR      "bic $d, $n, $m"                   [d=R, n:R, m:R]                                "11101010001Snnnn 0000dddd0000mmmm";
    BIC_RS      "bic $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101010001Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    ORR_RI      "orr $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i00010Snnnn 0iiiddddiiiiiiii";
    ORR_RR      "orr $d, $n, $m"                   [d=R, n:R, m:R]                                "11101010010Snnnn 0000dddd0000mmmm" is(COMMUTES);
    ORR_RS      "orr $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101010010Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    ORN_RI      "orn $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i00011Snnnn 0iiiddddiiiiiiii";
    ORN_RR      "orn $d, $n, $m"                   [d=R, n:R, m:R]                                "11101010011Snnnn 0000dddd0000mmmm";
    ORN_RS      "orn $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101010011Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    EOR_RI      "eor $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i00100Snnnn 0iiiddddiiiiiiii";
    EOR_RR      "eor $d, $n, $m"                   [d=R, n:R, m:R]                                "11101010100Snnnn 0000dddd0000mmmm" is(COMMUTES);
    EOR_RS      "eor $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101010100Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    ADD_RI      "add $d, $n, #$i"                  [d=R, n:BASE, i:Modified]                      "11110i01000Snnnn 0iiiddddiiiiiiii";
    ADD_RR      "add $d, $n, $m"                   [d=R, n:BASE, m:R]                             "11101011000Snnnn 0000dddd0000mmmm" is(COMMUTES);
    ADD_RS      "add $d, $n, $m, $h"               [d=R, n:BASE, m:R, h:Shifted]                  "11101011000Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    ADC_RI      "adc $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i01010Snnnn 0iiiddddiiiiiiii" reads(FLAGS);
    ADC_RR      "adc $d, $n, $m"                   [d=R, n:R, m:R]                                "11101011010Snnnn 0000dddd0000mmmm" reads(FLAGS) is(COMMUTES);
    ADC_RS      "adc $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101011010Snnnn 0hhhddddhhHHmmmm" reads(FLAGS) latency(ShiftedAlu);
    SBC_RI      "sbc $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i01011Snnnn 0iiiddddiiiiiiii" reads(FLAGS);
    SBC_RR      "sbc $d, $n, $m"                   [d=R, n:R, m:R]                                "11101011011Snnnn 0000dddd0000mmmm" reads(FLAGS);
    SBC_RS      "sbc $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101011011Snnnn 0hhhddddhhHHmmmm" reads(FLAGS) latency(ShiftedAlu);
    SUB_RI      "sub $d, $n, #$i"                  [d=R, n:BASE, i:Modified]                      "11110i01101Snnnn 0iiiddddiiiiiiii";
    SUB_RR      "sub $d, $n, $m"                   [d=R, n:BASE, m:R]                             "11101011101Snnnn 0000dddd0000mmmm";
    SUB_RS      "sub $d, $n, $m, $h"               [d=R, n:BASE, m:R, h:Shifted]                  "11101011101Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    RSB_RI      "rsb $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "11110i01110Snnnn 0iiiddddiiiiiiii";
    RSB_RR      "rsb $d, $n, $m"                   [d=R, n:R, m:R]                                "11101011110Snnnn 0000dddd0000mmmm";
    RSB_RS      "rsb $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "11101011110Snnnn 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    ADDW        "addw $d, $n, #$i"                 [d=R, n:BASE, i:Range(0, 4095)]                "11110i100000nnnn 0iiiddddiiiiiiii";
    SUBW        "subw $d, $n, #$i"                 [d=R, n:BASE, i:Range(0, 4095)]                "11110i101010nnnn 0iiiddddiiiiiiii";
    TST_RI      "tst $n, #$i"                      [n:R, i:Modified]                              "11110i000001nnnn 0iii1111iiiiiiii" compares();
    TST_RR      "tst $n, $m"                       [n:R, m:R]                                     "111010100001nnnn 000011110000mmmm" compares();
    TST_RS      "tst $n, $m, $h"                   [n:R, m:R, h:Shifted]                          "111010100001nnnn 0hhh1111hhHHmmmm" compares() latency(ShiftedAlu);
    TEQ_RI      "teq $n, #$i"                      [n:R, i:Modified]                              "11110i001001nnnn 0iii1111iiiiiiii" compares();
    TEQ_RR      "teq $n, $m"                       [n:R, m:R]                                     "111010101001nnnn 000011110000mmmm" compares();
    TEQ_RS      "teq $n, $m, $h"                   [n:R, m:R, h:Shifted]                          "111010101001nnnn 0hhh1111hhHHmmmm" compares() latency(ShiftedAlu);
    CMN_RI      "cmn $n, #$i"                      [n:R, i:Modified]                              "11110i010001nnnn 0iii1111iiiiiiii" compares();
    CMN_RR      "cmn $n, $m"                       [n:R, m:R]                                     "111010110001nnnn 000011110000mmmm" compares();
    CMN_RS      "cmn $n, $m, $h"                   [n:R, m:R, h:Shifted]                          "111010110001nnnn 0hhh1111hhHHmmmm" compares() latency(ShiftedAlu);
    CMP_RI      "cmp $n, #$i"                      [n:R, i:Modified]                              "11110i011011nnnn 0iii1111iiiiiiii" compares();
    CMP_RR      "cmp $n, $m"                       [n:R, m:R]                                     "111010111011nnnn 000011110000mmmm" compares();
    CMP_RS      "cmp $n, $m, $h"                   [n:R, m:R, h:Shifted]                          "111010111011nnnn 0hhh1111hhHHmmmm" compares() latency(ShiftedAlu);

    // Moves and shifts.
    MOV_I       "mov $d, #$i"                      [d=R, i:Modified]                              "11110i00010S1111 0iiiddddiiiiiiii";
    MOV_R       "mov $d, $m"                       [d=R, m:R]                                     "11101010010S1111 0000dddd0000mmmm" is(MOVE);
    MVN_I       "mvn $d, #$i"                      [d=R, i:Modified]                              "11110i00011S1111 0iiiddddiiiiiiii";
    MVN_R       "mvn $d, $m"                       [d=R, m:R]                                     "11101010011S1111 0000dddd0000mmmm";
    MVN_RS      "mvn $d, $m, $h"                   [d=R, m:R, h:Shifted]                          "11101010011S1111 0hhhddddhhHHmmmm" latency(ShiftedAlu);
    MOVW        "movw $d, #$i"                     [d=R, i:Half]                                  "11110i100100IIII 0iiiddddiiiiiiii" baseline(MOVE_WIDE);
    /// Takes a trailing `Tied` for the low half.
    MOVT        "movt $d, #$i"                     [d=R, i:Half]                                  "11110i101100IIII 0iiiddddiiiiiiii" baseline(MOVE_WIDE);
    LSL_RI      "lsl $d, $m, #$i"                  [d=R, m:R, i:Range(1, 31)]                     "11101010010S1111 0iiiddddii00mmmm";
    LSL_RR      "lsl $d, $n, $m"                   [d=R, n:R, m:R]                                "11111010000Snnnn 1111dddd0000mmmm";
    LSR_RI      "lsr $d, $m, #$i"                  [d=R, m:R, i:Range(1, 32)]                     "11101010010S1111 0iiiddddii01mmmm";
    LSR_RR      "lsr $d, $n, $m"                   [d=R, n:R, m:R]                                "11111010001Snnnn 1111dddd0000mmmm";
    ASR_RI      "asr $d, $m, #$i"                  [d=R, m:R, i:Range(1, 32)]                     "11101010010S1111 0iiiddddii10mmmm";
    ASR_RR      "asr $d, $n, $m"                   [d=R, n:R, m:R]                                "11111010010Snnnn 1111dddd0000mmmm";
    ROR_RI      "ror $d, $m, #$i"                  [d=R, m:R, i:Range(1, 31)]                     "11101010010S1111 0iiiddddii11mmmm";
    ROR_RR      "ror $d, $n, $m"                   [d=R, n:R, m:R]                                "11111010011Snnnn 1111dddd0000mmmm";
    RRX         "rrx $d, $m"                       [d=R, m:R]                                     "11101010010S1111 0000dddd0011mmmm" reads(FLAGS);

    // Bit fields, extension, saturation and reversal. `bfi` and `bfc` take a trailing `Tied`.
    UBFX        "ubfx $d, $n, #$l, #$w"            [d=R, n:R, l:Range(0, 31), w:Count(32)]        "111100111100nnnn 0lllddddll0wwwww";
    SBFX        "sbfx $d, $n, #$l, #$w"            [d=R, n:R, l:Range(0, 31), w:Count(32)]        "111100110100nnnn 0lllddddll0wwwww";
    BFI         "bfi $d, $n, #$l, #$w"             [d=R, n:R, l:Range(0, 31), w:WidthToMsb]       "111100110110nnnn 0lllddddll0wwwww";
    BFC         "bfc $d, #$l, #$w"                 [d=R, l:Range(0, 31), w:WidthToMsb]            "1111001101101111 0lllddddll0wwwww";
    SXTH        "sxth $d, $m"                      [d=R, m:R]                                     "1111101000001111 1111dddd1000mmmm";
    SXTH_ROR    "sxth $d, $m, ror #$r"             [d=R, m:R, r:Scaled(24, 8)]                    "1111101000001111 1111dddd10rrmmmm";
    SXTAH       "sxtah $d, $n, $m(, ror #$r)"      [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100000nnnn 1111dddd10rrmmmm" needs(DSP) latency(ShiftedAlu);
    UXTH        "uxth $d, $m"                      [d=R, m:R]                                     "1111101000011111 1111dddd1000mmmm";
    UXTH_ROR    "uxth $d, $m, ror #$r"             [d=R, m:R, r:Scaled(24, 8)]                    "1111101000011111 1111dddd10rrmmmm";
    UXTAH       "uxtah $d, $n, $m(, ror #$r)"      [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100001nnnn 1111dddd10rrmmmm" needs(DSP) latency(ShiftedAlu);
    SXTB        "sxtb $d, $m"                      [d=R, m:R]                                     "1111101001001111 1111dddd1000mmmm";
    SXTB_ROR    "sxtb $d, $m, ror #$r"             [d=R, m:R, r:Scaled(24, 8)]                    "1111101001001111 1111dddd10rrmmmm";
    SXTAB       "sxtab $d, $n, $m(, ror #$r)"      [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100100nnnn 1111dddd10rrmmmm" needs(DSP) latency(ShiftedAlu);
    UXTB        "uxtb $d, $m"                      [d=R, m:R]                                     "1111101001011111 1111dddd1000mmmm";
    UXTB_ROR    "uxtb $d, $m, ror #$r"             [d=R, m:R, r:Scaled(24, 8)]                    "1111101001011111 1111dddd10rrmmmm";
    UXTAB       "uxtab $d, $n, $m(, ror #$r)"      [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100101nnnn 1111dddd10rrmmmm" needs(DSP) latency(ShiftedAlu);
    UXTB16      "uxtb16 $d, $m(, ror #$r)"         [d=R, m:R, r:Scaled(24, 8)]                    "1111101000111111 1111dddd10rrmmmm" needs(DSP);
    PKHBT       "pkhbt $d, $n, $m(, lsl #$i)"      [d=R, n:R, m:R, i:Range(0, 31)]                "111010101100nnnn 0iiiddddii00mmmm" needs(DSP);
    PKHTB       "pkhtb $d, $n, $m, asr #$i"        [d=R, n:R, m:R, i:Range(1, 32)]                "111010101100nnnn 0iiiddddii10mmmm" needs(DSP);
    SSAT        "ssat $d, #$w, $n(, $h)"           [d=R, w:Count(32), n:R, h:SaturateShift]       "1111001100H0nnnn 0hhhddddhh0wwwww" latency(Dsp);
    USAT        "usat $d, #$w, $n(, $h)"           [d=R, w:Range(0, 31), n:R, h:SaturateShift]    "1111001110H0nnnn 0hhhddddhh0wwwww" latency(Dsp);
    QADD        "qadd $d, $m, $n"                  [d=R, m:R, n:R]                                "111110101000nnnn 1111dddd1000mmmm" needs(DSP) latency(Dsp);
    QSUB        "qsub $d, $m, $n"                  [d=R, m:R, n:R]                                "111110101000nnnn 1111dddd1010mmmm" needs(DSP) latency(Dsp);
    QADD8       "qadd8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    UQADD8      "uqadd8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    QADD16      "qadd16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    UQADD16     "uqadd16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    QSUB8       "qsub8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    UQSUB8      "uqsub8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    QSUB16      "qsub16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    UQSUB16     "uqsub16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    REV         "rev $d, $m"                       [d=R, m:R]                                     "111110101001MMMM 1111dddd1000mmmm";
    REV16       "rev16 $d, $m"                     [d=R, m:R]                                     "111110101001MMMM 1111dddd1001mmmm";
    RBIT        "rbit $d, $m"                      [d=R, m:R]                                     "111110101001MMMM 1111dddd1010mmmm";
    REVSH       "revsh $d, $m"                     [d=R, m:R]                                     "111110101001MMMM 1111dddd1011mmmm";
    CLZ         "clz $d, $m"                       [d=R, m:R]                                     "111110101011MMMM 1111dddd1000mmmm";

    // Multiplication and division. Long accumulation takes a trailing `Tied` for each half.
    MUL         "mul $d, $n, $m"                   [d=R, n:R, m:R]                                "111110110000nnnn 1111dddd0000mmmm" is(COMMUTES) apart("nd") until(V6) latency(Multiply);
    MLA         "mla $d, $n, $m, $a"               [d=R, n:R, m:R, a:R]                           "111110110000nnnn aaaadddd0000mmmm" is(COMMUTES) apart("nd") until(V6) latency(Multiply);
    MLS         "mls $d, $n, $m, $a"               [d=R, n:R, m:R, a:R]                           "111110110000nnnn aaaadddd0001mmmm" is(COMMUTES) latency(Multiply);
    SMULBB      "smulbb $d, $n, $m"                [d=R, n:R, m:R]                                "111110110001nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    SMLABB      "smlabb $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110001nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMULBT      "smulbt $d, $n, $m"                [d=R, n:R, m:R]                                "111110110001nnnn 1111dddd0001mmmm" needs(DSP) latency(Multiply);
    SMLABT      "smlabt $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110001nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMULTB      "smultb $d, $n, $m"                [d=R, n:R, m:R]                                "111110110001nnnn 1111dddd0010mmmm" needs(DSP) latency(Multiply);
    SMLATB      "smlatb $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110001nnnn aaaadddd0010mmmm" needs(DSP) latency(Multiply);
    SMULTT      "smultt $d, $n, $m"                [d=R, n:R, m:R]                                "111110110001nnnn 1111dddd0011mmmm" needs(DSP) latency(Multiply);
    SMLATT      "smlatt $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110001nnnn aaaadddd0011mmmm" needs(DSP) latency(Multiply);
    SMULWB      "smulwb $d, $n, $m"                [d=R, n:R, m:R]                                "111110110011nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    SMLAWB      "smlawb $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110011nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMULWT      "smulwt $d, $n, $m"                [d=R, n:R, m:R]                                "111110110011nnnn 1111dddd0001mmmm" needs(DSP) latency(Multiply);
    SMLAWT      "smlawt $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110011nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMMUL       "smmul $d, $n, $m"                 [d=R, n:R, m:R]                                "111110110101nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    SMMLA       "smmla $d, $n, $m, $a"             [d=R, n:R, m:R, a:R]                           "111110110101nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMMULR      "smmulr $d, $n, $m"                [d=R, n:R, m:R]                                "111110110101nnnn 1111dddd0001mmmm" needs(DSP) latency(Multiply);
    SMMLAR      "smmlar $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110101nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMULL       "smull $l, $h, $n, $m"             [l=R, h=R, n:R, m:R]                           "111110111000nnnn llllhhhh0000mmmm" apart("nlh") until(V6) latency(LongMultiply);
    UMULL       "umull $l, $h, $n, $m"             [l=R, h=R, n:R, m:R]                           "111110111010nnnn llllhhhh0000mmmm" apart("nlh") until(V6) latency(LongMultiply);
    SMLAL       "smlal $l, $h, $n, $m"             [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh0000mmmm" apart("nlh") until(V6) latency(LongMultiply);
    UMLAL       "umlal $l, $h, $n, $m"             [l=R, h=R, n:R, m:R]                           "111110111110nnnn llllhhhh0000mmmm" apart("nlh") until(V6) latency(LongMultiply);
    UMAAL       "umaal $l, $h, $n, $m"             [l=R, h=R, n:R, m:R]                           "111110111110nnnn llllhhhh0110mmmm" needs(DSP) latency(LongMultiply);
    SMLALBB     "smlalbb $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1000mmmm" needs(DSP) latency(LongMultiply);
    SDIV        "sdiv $d, $n, $m"                  [d=R, n:R, m:R]                                "111110111001nnnn 1111dddd1111mmmm" baseline(DIVIDE) latency(Divide);
    UDIV        "udiv $d, $n, $m"                  [d=R, n:R, m:R]                                "111110111011nnnn 1111dddd1111mmmm" baseline(DIVIDE) latency(Divide);

    // Loads and stores. With write-back the base is a `Def`, and a trailing `Tied` holds its old value.
    LDR_RI      "ldr $t, [$n(, #$i)]"              [t=R, n:BASE, i:Offset]                        "11111000I101nnnn ttttiiiiiiiiiiii" is(LOAD);
    LDR_RR      "ldr $t, [$n, $m(, lsl #$i)]"      [t=R, n:BASE, m:R, i:Range(0, 3)]              "111110000101nnnn tttt000000iimmmm" is(LOAD);
    LDR_PRE     "ldr $t, [$n, #$i]!"               [t=R, n=BASE, i:Signed(255, 1)]                "111110000101nnnn tttt11I1iiiiiiii" is(LOAD);
    LDR_POST    "ldr $t, [$n], #$i"                [t=R, n=BASE, i:Signed(255, 1)]                "111110000101nnnn tttt10I1iiiiiiii" is(LOAD);
    LDRH_RI     "ldrh $t, [$n(, #$i)]"             [t=R, n:BASE, i:Offset]                        "11111000I011nnnn ttttiiiiiiiiiiii" is(LOAD);
    LDRH_RR     "ldrh $t, [$n, $m(, lsl #$i)]"     [t=R, n:BASE, m:R, i:Range(0, 3)]              "111110000011nnnn tttt000000iimmmm" is(LOAD);
    LDRH_PRE    "ldrh $t, [$n, #$i]!"              [t=R, n=BASE, i:Signed(255, 1)]                "111110000011nnnn tttt11I1iiiiiiii" is(LOAD);
    LDRH_POST   "ldrh $t, [$n], #$i"               [t=R, n=BASE, i:Signed(255, 1)]                "111110000011nnnn tttt10I1iiiiiiii" is(LOAD);
    LDRB_RI     "ldrb $t, [$n(, #$i)]"             [t=R, n:BASE, i:Offset]                        "11111000I001nnnn ttttiiiiiiiiiiii" is(LOAD);
    LDRB_RR     "ldrb $t, [$n, $m(, lsl #$i)]"     [t=R, n:BASE, m:R, i:Range(0, 3)]              "111110000001nnnn tttt000000iimmmm" is(LOAD);
    LDRB_PRE    "ldrb $t, [$n, #$i]!"              [t=R, n=BASE, i:Signed(255, 1)]                "111110000001nnnn tttt11I1iiiiiiii" is(LOAD);
    LDRB_POST   "ldrb $t, [$n], #$i"               [t=R, n=BASE, i:Signed(255, 1)]                "111110000001nnnn tttt10I1iiiiiiii" is(LOAD);
    LDRSH_RI    "ldrsh $t, [$n(, #$i)]"            [t=R, n:BASE, i:Offset]                        "11111001I011nnnn ttttiiiiiiiiiiii" is(LOAD);
    LDRSH_RR    "ldrsh $t, [$n, $m(, lsl #$i)]"    [t=R, n:BASE, m:R, i:Range(0, 3)]              "111110010011nnnn tttt000000iimmmm" is(LOAD);
    LDRSH_PRE   "ldrsh $t, [$n, #$i]!"             [t=R, n=BASE, i:Signed(255, 1)]                "111110010011nnnn tttt11I1iiiiiiii" is(LOAD);
    LDRSH_POST  "ldrsh $t, [$n], #$i"              [t=R, n=BASE, i:Signed(255, 1)]                "111110010011nnnn tttt10I1iiiiiiii" is(LOAD);
    LDRSB_RI    "ldrsb $t, [$n(, #$i)]"            [t=R, n:BASE, i:Offset]                        "11111001I001nnnn ttttiiiiiiiiiiii" is(LOAD);
    LDRSB_RR    "ldrsb $t, [$n, $m(, lsl #$i)]"    [t=R, n:BASE, m:R, i:Range(0, 3)]              "111110010001nnnn tttt000000iimmmm" is(LOAD);
    LDRSB_PRE   "ldrsb $t, [$n, #$i]!"             [t=R, n=BASE, i:Signed(255, 1)]                "111110010001nnnn tttt11I1iiiiiiii" is(LOAD);
    LDRSB_POST  "ldrsb $t, [$n], #$i"              [t=R, n=BASE, i:Signed(255, 1)]                "111110010001nnnn tttt10I1iiiiiiii" is(LOAD);
    STR_RI      "str $t, [$n(, #$i)]"              [t:R, n:BASE, i:Offset]                        "11111000I100nnnn ttttiiiiiiiiiiii" is(STORE);
    STR_RR      "str $t, [$n, $m(, lsl #$i)]"      [t:R, n:BASE, m:R, i:Range(0, 3)]              "111110000100nnnn tttt000000iimmmm" is(STORE);
    STR_PRE     "str $t, [$n, #$i]!"               [t:R, n=BASE, i:Signed(255, 1)]                "111110000100nnnn tttt11I1iiiiiiii" is(STORE);
    STR_POST    "str $t, [$n], #$i"                [t:R, n=BASE, i:Signed(255, 1)]                "111110000100nnnn tttt10I1iiiiiiii" is(STORE);
    STRH_RI     "strh $t, [$n(, #$i)]"             [t:R, n:BASE, i:Offset]                        "11111000I010nnnn ttttiiiiiiiiiiii" is(STORE);
    STRH_RR     "strh $t, [$n, $m(, lsl #$i)]"     [t:R, n:BASE, m:R, i:Range(0, 3)]              "111110000010nnnn tttt000000iimmmm" is(STORE);
    STRH_PRE    "strh $t, [$n, #$i]!"              [t:R, n=BASE, i:Signed(255, 1)]                "111110000010nnnn tttt11I1iiiiiiii" is(STORE);
    STRH_POST   "strh $t, [$n], #$i"               [t:R, n=BASE, i:Signed(255, 1)]                "111110000010nnnn tttt10I1iiiiiiii" is(STORE);
    STRB_RI     "strb $t, [$n(, #$i)]"             [t:R, n:BASE, i:Offset]                        "11111000I000nnnn ttttiiiiiiiiiiii" is(STORE);
    STRB_RR     "strb $t, [$n, $m(, lsl #$i)]"     [t:R, n:BASE, m:R, i:Range(0, 3)]              "111110000000nnnn tttt000000iimmmm" is(STORE);
    STRB_PRE    "strb $t, [$n, #$i]!"              [t:R, n=BASE, i:Signed(255, 1)]                "111110000000nnnn tttt11I1iiiiiiii" is(STORE);
    STRB_POST   "strb $t, [$n], #$i"               [t:R, n=BASE, i:Signed(255, 1)]                "111110000000nnnn tttt10I1iiiiiiii" is(STORE);
    LDRD        "ldrd $t, $u, [$n(, #$i)]"         [t=R, u=R, n:BASE, i:Signed(1020, 4)]          "11101001I101nnnn ttttuuuuiiiiiiii" is(LOAD) latency(LoadMultiple);
    LDRD_PRE    "ldrd $t, $u, [$n, #$i]!"          [t=R, u=R, n=BASE, i:Signed(1020, 4)]          "11101001I111nnnn ttttuuuuiiiiiiii" is(LOAD) latency(LoadMultiple);
    LDRD_POST   "ldrd $t, $u, [$n], #$i"           [t=R, u=R, n=BASE, i:Signed(1020, 4)]          "11101000I111nnnn ttttuuuuiiiiiiii" is(LOAD) latency(LoadMultiple);
    STRD        "strd $t, $u, [$n(, #$i)]"         [t:R, u:R, n:BASE, i:Signed(1020, 4)]          "11101001I100nnnn ttttuuuuiiiiiiii" is(STORE) latency(StoreMultiple);
    STRD_PRE    "strd $t, $u, [$n, #$i]!"          [t:R, u:R, n=BASE, i:Signed(1020, 4)]          "11101001I110nnnn ttttuuuuiiiiiiii" is(STORE) latency(StoreMultiple);
    STRD_POST   "strd $t, $u, [$n], #$i"           [t:R, u:R, n=BASE, i:Signed(1020, 4)]          "11101000I110nnnn ttttuuuuiiiiiiii" is(STORE) latency(StoreMultiple);
    LDM         "ldm $n, $l"                       [n:BASE, l=List(GENERAL, 2)]                   "111010001001nnnn llllllllllllllll" is(LOAD) latency(LoadMultiple);
    LDM_WB      "ldm $n!, $l"                      [n=R, l=List(GENERAL, 2)]                      "111010001011nnnn llllllllllllllll" is(LOAD) latency(LoadMultiple);
    LDMDB       "ldmdb $n, $l"                     [n:BASE, l=List(GENERAL, 2)]                   "111010010001nnnn llllllllllllllll" is(LOAD) latency(LoadMultiple);
    STM         "stm $n, $l"                       [n:BASE, l:List(GENERAL, 2)]                   "111010001000nnnn llllllllllllllll" is(STORE) latency(StoreMultiple);
    STM_WB      "stm $n!, $l"                      [n=R, l:List(GENERAL, 2)]                      "111010001010nnnn llllllllllllllll" is(STORE) latency(StoreMultiple);
    STMDB       "stmdb $n, $l"                     [n:BASE, l:List(GENERAL, 2)]                   "111010010000nnnn llllllllllllllll" is(STORE) latency(StoreMultiple);
    LDR_POOL    "ldr $t, $p$i"                     [t=R, p:Pool, i:Signed(4095, 1)]               "11111000I1011111 ttttiiiiiiiiiiii" is(LOAD);
    PLD         "pld [$n(, #$i)]"                  [n:BASE, i:Offset]                             "11111000I001nnnn 1111iiiiiiiiiiii" is(EFFECT);
    PLI         "pli [$n(, #$i)]"                  [n:BASE, i:Offset]                             "11111001I001nnnn 1111iiiiiiiiiiii" is(EFFECT);

    // Exclusive and ordered access, barriers and hints. The status of a store must be an `EarlyDef`.
    LDREX       "ldrex $t, [$n(, #$i)]"            [t=R, n:BASE, i:Scaled(1020, 4)]               "111010000101nnnn tttt1111iiiiiiii" is(ORDERED) baseline(EXCLUSIVE);
    STREX       "strex $d, $t, [$n(, #$i)]"        [d=R, t:R, n:BASE, i:Scaled(1020, 4)]          "111010000100nnnn ttttddddiiiiiiii" is(ORDERED) baseline(EXCLUSIVE) apart("dtn");
    LDREXB      "ldrexb $t, [$n]"                  [t=R, n:BASE]                                  "111010001101nnnn tttt111101001111" is(ORDERED) baseline(EXCLUSIVE);
    STREXB      "strexb $d, $t, [$n]"              [d=R, t:R, n:BASE]                             "111010001100nnnn tttt11110100dddd" is(ORDERED) baseline(EXCLUSIVE) apart("dtn");
    LDREXH      "ldrexh $t, [$n]"                  [t=R, n:BASE]                                  "111010001101nnnn tttt111101011111" is(ORDERED) baseline(EXCLUSIVE);
    STREXH      "strexh $d, $t, [$n]"              [d=R, t:R, n:BASE]                             "111010001100nnnn tttt11110101dddd" is(ORDERED) baseline(EXCLUSIVE) apart("dtn");
    LDAEXB      "ldaexb $t, [$n]"                  [t=R, n:BASE]                                  "111010001101nnnn tttt111111001111" is(ORDERED) baseline(ACQUIRE);
    STLEXB      "stlexb $d, $t, [$n]"              [d=R, t:R, n:BASE]                             "111010001100nnnn tttt11111100dddd" is(ORDERED) baseline(ACQUIRE) apart("dtn");
    LDAEXH      "ldaexh $t, [$n]"                  [t=R, n:BASE]                                  "111010001101nnnn tttt111111011111" is(ORDERED) baseline(ACQUIRE);
    STLEXH      "stlexh $d, $t, [$n]"              [d=R, t:R, n:BASE]                             "111010001100nnnn tttt11111101dddd" is(ORDERED) baseline(ACQUIRE) apart("dtn");
    LDAEX       "ldaex $t, [$n]"                   [t=R, n:BASE]                                  "111010001101nnnn tttt111111101111" is(ORDERED) baseline(ACQUIRE);
    STLEX       "stlex $d, $t, [$n]"               [d=R, t:R, n:BASE]                             "111010001100nnnn tttt11111110dddd" is(ORDERED) baseline(ACQUIRE) apart("dtn");
    LDAB        "ldab $t, [$n]"                    [t=R, n:BASE]                                  "111010001101nnnn tttt111110001111" is(ORDERED) baseline(ACQUIRE);
    STLB        "stlb $t, [$n]"                    [t:R, n:BASE]                                  "111010001100nnnn tttt111110001111" is(ORDERED) baseline(ACQUIRE);
    LDAH        "ldah $t, [$n]"                    [t=R, n:BASE]                                  "111010001101nnnn tttt111110011111" is(ORDERED) baseline(ACQUIRE);
    STLH        "stlh $t, [$n]"                    [t:R, n:BASE]                                  "111010001100nnnn tttt111110011111" is(ORDERED) baseline(ACQUIRE);
    LDA         "lda $t, [$n]"                     [t=R, n:BASE]                                  "111010001101nnnn tttt111110101111" is(ORDERED) baseline(ACQUIRE);
    STL         "stl $t, [$n]"                     [t:R, n:BASE]                                  "111010001100nnnn tttt111110101111" is(ORDERED) baseline(ACQUIRE);
    CLREX       "clrex"                            []                                             "1111001110111111 1000111100101111" is(ORDERED) baseline(EXCLUSIVE);
    DSB         "dsb $o"                           [o:Named(BARRIER_OPTIONS)]                                    "1111001110111111 100011110100oooo" is(ORDERED) baseline(BARRIERS);
    DMB         "dmb $o"                           [o:Named(BARRIER_OPTIONS)]                                    "1111001110111111 100011110101oooo" is(ORDERED) baseline(BARRIERS);
    ISB         "isb $o"                           [o:Named(BARRIER_OPTIONS)]                                    "1111001110111111 100011110110oooo" is(ORDERED) baseline(BARRIERS);
    NOP         "nop"                              []                                             "1011111100000000" is(ORDERED);
    YIELD       "yield"                            []                                             "1011111100010000" is(ORDERED);
    WFE         "wfe"                              []                                             "1011111100100000" is(ORDERED);
    WFI         "wfi"                              []                                             "1011111100110000" is(ORDERED);
    SEV         "sev"                              []                                             "1011111101000000" is(ORDERED);
    BKPT        "bkpt #$i"                         [i:Range(0, 255)]                              "10111110iiiiiiii" is(ORDERED) unconditional();
    UDF         "udf #$i"                          [i:Range(0, 255)]                              "11011110iiiiiiii" is(ORDERED) unconditional();

    // The stack.
    PUSH        "push $l"                          [l:List(GENERAL, 2)]                           "1110100100101101 llllllllllllllll" is(STORE) moves_sp() latency(StoreMultiple);
    POP         "pop $l"                           [l=List(GENERAL, 2)]                           "1110100010111101 llllllllllllllll" is(LOAD) moves_sp() latency(LoadMultiple);
    POP_RET     "pop $l"                           [l=List(RETURNING, 2)]                         "1110100010111101 llllllllllllllll" is(LOAD) is(RETURN) moves_sp();
    VPUSH       "vpush $l"                         [l:DoubleList]                                 "111011010L101101 LLLL101Lllllllll" is(STORE) moves_sp() needs(FP_REGS) latency(StoreMultiple);
    VPOP        "vpop $l"                          [l=DoubleList]                                 "111011001L111101 LLLL101Lllllllll" is(LOAD) moves_sp() needs(FP_REGS) latency(LoadMultiple);
    ADD_SP      "add sp, sp, #$i"                  [i:Modified]                                   "11110i0100001101 0iii1101iiiiiiii" moves_sp() latency(Alu);
    SUB_SP      "sub sp, sp, #$i"                  [i:Modified]                                   "11110i0110101101 0iii1101iiiiiiii" moves_sp() latency(Alu);
    ADDW_SP     "addw sp, sp, #$i"                 [i:Range(0, 4095)]                             "11110i1000001101 0iii1101iiiiiiii" moves_sp() latency(Alu);
    SUBW_SP     "subw sp, sp, #$i"                 [i:Range(0, 4095)]                             "11110i1010101101 0iii1101iiiiiiii" moves_sp() latency(Alu);
    GET_SP      "mov $d, sp"                       [d=R]                                          "01000110d1101ddd" reads(STACK) is(EFFECT) latency(Alu);
    SET_SP      "mov sp, $m"                       [m:R]                                          "010001101mmmm101" writes(STACK) is(EFFECT) latency(Alu);

    // Control flow. Until final layout every branch to a block is `B`, with or without a condition.
    B           "b $t"                             [t:Target(25)]                                 "11110ttttttttttt 10T1Tttttttttttt" is(BRANCH);
    BCC         "b.w $t"                           [t:Target(21)]                                 "11110tcccctttttt 10T0Tttttttttttt" is(BRANCH);
    BCC_N       "b $t"                             [t:Target(9)]                                  "1101cccctttttttt" is(BRANCH);
    CBZ         "cbz $n, $t"                       [n:LO, t:NearTarget]                           "101100t1tttttnnn" is(BRANCH) is(CONDITIONAL) unconditional() needs(MOVE_WIDE);
    CBNZ        "cbnz $n, $t"                      [n:LO, t:NearTarget]                           "101110t1tttttnnn" is(BRANCH) is(CONDITIONAL) unconditional() needs(MOVE_WIDE);
    /// Its `Table` follows it in the code.
    TBB         "tbb [pc, $m]"                     [m:R, t:Any]                                   "1110100011011111 111100000000mmmm" is(BRANCH) unconditional();
    /// Its `Table` follows it in the code.
    TBH         "tbh [pc, $m, lsl #1]"             [m:R, t:Any]                                   "1110100011011111 111100000001mmmm" is(BRANCH) unconditional();
    /// An indirect branch to one of the blocks of its `Table`.
    JUMP_R      "mov pc, $m"                       [m:R, t:Any]                                   "010001101mmmm111" is(BRANCH) is(INDIRECT) unconditional();
    BL          "bl $t"                            [t:Target(25)]                                 "11110ttttttttttt 11T1Tttttttttttt" is(CALL) baseline(Features::empty());
    BLX         "blx $m"                           [m:R]                                          "010001111mmmm000" is(CALL) needs(V5);
    /// Frame lowering puts the epilogue before each return and tail call.
    RET         "bx lr"                            []                                             "0100011101110000" is(RETURN);
    TAIL        "b.w $t"                           [t:Target(25)]                                 "11110ttttttttttt 10T1Tttttttttttt" is(CALL) is(RETURN);
    TAIL_R      "bx $m"                            [m:Core(CORE_SCRATCH)]                         "010001110mmmm000" is(CALL) is(RETURN);
    /// A tail call of the function that comes next in the section.
    FALL        ""                                 [t:Any]                                        "" is(Props::META) is(CALL) is(RETURN) unconditional();
    /// This and the next two stand for `RET`, `TAIL_R` and `BX` in Armv4, which has no `bx`.
    RET_MOV     "mov pc, lr"                       []                                             "" a32_only() is(RETURN);
    TAIL_MOV    "mov pc, $m"                       [m:Core(CORE_SCRATCH)]                         "" a32_only() is(CALL) is(RETURN);
    SET_PC      "mov pc, $m"                       [m:R]                                          "" a32_only() is(EFFECT) latency(Branch);
    IT          "it"                               [f:Range(0, 13), m:Range(1, 15)]               "10111111ffffmmmm" reads(FLAGS) is(EFFECT) unconditional() needs(T2);

    // Floating point. Accumulating forms take a trailing `Tied`.
    VADD_S      "vadd.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D11nnnn dddd1010N0M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatAdd);
    VSUB_S      "vsub.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D11nnnn dddd1010N1M0mmmm" needs(VFP2) latency(FloatAdd);
    VMUL_S      "vmul.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D10nnnn dddd1010N0M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiply);
    VNMUL_S     "vnmul.f32 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D10nnnn dddd1010N1M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiply);
    VDIV_S      "vdiv.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D00nnnn dddd1010N0M0mmmm" needs(VFP2) latency(FloatDivide);
    VMLA_S      "vmla.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D00nnnn dddd1010N0M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiplyAdd);
    VMLS_S      "vmls.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D00nnnn dddd1010N1M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLS_S     "vnmls.f32 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D01nnnn dddd1010N0M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLA_S     "vnmla.f32 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D01nnnn dddd1010N1M0mmmm" needs(VFP2) is(COMMUTES) latency(FloatMultiplyAdd);
    VFMA_S      "vfma.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D10nnnn dddd1010N0M0mmmm" needs(VFP2) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFMS_S      "vfms.f32 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D10nnnn dddd1010N1M0mmmm" needs(VFP2) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMS_S     "vfnms.f32 $d, $n, $m"             [d=S, n:S, m:S]                                "111011101D01nnnn dddd1010N0M0mmmm" needs(VFP2) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMA_S     "vfnma.f32 $d, $n, $m"             [d=S, n:S, m:S]                                "111011101D01nnnn dddd1010N1M0mmmm" needs(VFP2) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VMOV_S      "vmov.f32 $d, $m"                  [d=S, m:S]                                     "111011101D110000 dddd101001M0mmmm" needs(FP_REGS) is(MOVE) latency(FloatMove);
    VABS_S      "vabs.f32 $d, $m"                  [d=S, m:S]                                     "111011101D110000 dddd101011M0mmmm" needs(VFP2) latency(FloatMove);
    VNEG_S      "vneg.f32 $d, $m"                  [d=S, m:S]                                     "111011101D110001 dddd101001M0mmmm" needs(VFP2) latency(FloatMove);
    VSQRT_S     "vsqrt.f32 $d, $m"                 [d=S, m:S]                                     "111011101D110001 dddd101011M0mmmm" needs(VFP2) latency(FloatDivide);
    VRINTR_S    "vrintr.f32 $d, $m"                [d=S, m:S]                                     "111011101D110110 dddd101001M0mmmm" needs(VFP2) needs(FPV5) latency(FloatConvert);
    VRINTZ_S    "vrintz.f32 $d, $m"                [d=S, m:S]                                     "111011101D110110 dddd101011M0mmmm" needs(VFP2) needs(FPV5) latency(FloatConvert);
    VRINTX_S    "vrintx.f32 $d, $m"                [d=S, m:S]                                     "111011101D110111 dddd101001M0mmmm" needs(VFP2) needs(FPV5) latency(FloatConvert);
    VRINTA_S    "vrinta.f32 $d, $m"                [d=S, m:S]                                     "111111101D111000 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTN_S    "vrintn.f32 $d, $m"                [d=S, m:S]                                     "111111101D111001 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTP_S    "vrintp.f32 $d, $m"                [d=S, m:S]                                     "111111101D111010 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTM_S    "vrintm.f32 $d, $m"                [d=S, m:S]                                     "111111101D111011 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VMAXNM_S    "vmaxnm.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111101D00nnnn dddd1010N0M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatAdd);
    VMINNM_S    "vminnm.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111101D00nnnn dddd1010N1M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatAdd);
    VSELEQ_S    "vseleq.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D00nnnn dddd1010N0M0mmmm" needs(VFP2) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELVS_S    "vselvs.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D01nnnn dddd1010N0M0mmmm" needs(VFP2) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELGE_S    "vselge.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D10nnnn dddd1010N0M0mmmm" needs(VFP2) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELGT_S    "vselgt.f32 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D11nnnn dddd1010N0M0mmmm" needs(VFP2) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VMOV_IS     "vmov.f32 $d, #$i"                 [d=S, i:Float]                                 "111011101D11iiii dddd10100000iiii" needs(VFP2) needs(VFP3) latency(FloatMove);
    VCMP_S      "vcmp.f32 $d, $m"                  [d:S, m:S]                                     "111011101D110100 dddd101001M0mmmm" needs(VFP2) writes(FP_FLAGS) latency(FloatCompare);
    VCMPZ_S     "vcmp.f32 $d, #0"                  [d:S]                                          "111011101D110101 dddd101001000000" needs(VFP2) writes(FP_FLAGS) latency(FloatCompare);
    VCVT_F32_S32 "vcvt.f32.s32 $d, $m"             [d=S, m:S]                                     "111011101D111000 dddd101011M0mmmm" needs(VFP2) latency(FloatConvert);
    VCVT_S32_F32 "vcvt.s32.f32 $d, $m"             [d=S, m:S]                                     "111011101D111101 dddd101011M0mmmm" needs(VFP2) latency(FloatConvert);
    VCVT_F32_U32 "vcvt.f32.u32 $d, $m"             [d=S, m:S]                                     "111011101D111000 dddd101001M0mmmm" needs(VFP2) latency(FloatConvert);
    VCVT_U32_F32 "vcvt.u32.f32 $d, $m"             [d=S, m:S]                                     "111011101D111100 dddd101011M0mmmm" needs(VFP2) latency(FloatConvert);
    VLDR_S      "vldr $d, [$n(, #$i)]"             [d=S, n:BASE, i:Signed(1020, 4)]               "11101101ID01nnnn dddd1010iiiiiiii" needs(FP_REGS) is(LOAD);
    VSTR_S      "vstr $d, [$n(, #$i)]"             [d:S, n:BASE, i:Signed(1020, 4)]               "11101101ID00nnnn dddd1010iiiiiiii" needs(FP_REGS) is(STORE);
    VLDR_POOL_S "vldr $d, $p$i"                    [d=S, p:Pool, i:Signed(1020, 4)]               "11101101ID011111 dddd1010iiiiiiii" needs(FP_REGS) is(LOAD);
    VADD_D      "vadd.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011100D11nnnn dddd1011N0M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatAdd);
    VSUB_D      "vsub.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011100D11nnnn dddd1011N1M0mmmm" needs(DOUBLE) latency(FloatAdd);
    VMUL_D      "vmul.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011100D10nnnn dddd1011N0M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiply);
    VNMUL_D     "vnmul.f64 $d, $n, $m"             [d=D, n:D, m:D]                                "111011100D10nnnn dddd1011N1M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiply);
    VDIV_D      "vdiv.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011101D00nnnn dddd1011N0M0mmmm" needs(DOUBLE) latency(FloatDivide);
    VMLA_D      "vmla.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011100D00nnnn dddd1011N0M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiplyAdd);
    VMLS_D      "vmls.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011100D00nnnn dddd1011N1M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLS_D     "vnmls.f64 $d, $n, $m"             [d=D, n:D, m:D]                                "111011100D01nnnn dddd1011N0M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLA_D     "vnmla.f64 $d, $n, $m"             [d=D, n:D, m:D]                                "111011100D01nnnn dddd1011N1M0mmmm" needs(DOUBLE) is(COMMUTES) latency(FloatMultiplyAdd);
    VFMA_D      "vfma.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011101D10nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFMS_D      "vfms.f64 $d, $n, $m"              [d=D, n:D, m:D]                                "111011101D10nnnn dddd1011N1M0mmmm" needs(DOUBLE) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMS_D     "vfnms.f64 $d, $n, $m"             [d=D, n:D, m:D]                                "111011101D01nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMA_D     "vfnma.f64 $d, $n, $m"             [d=D, n:D, m:D]                                "111011101D01nnnn dddd1011N1M0mmmm" needs(DOUBLE) needs(VFP4) is(COMMUTES) latency(FloatMultiplyAdd);
    VMOV_D      "vmov.f64 $d, $m"                  [d=D, m:D]                                     "111011101D110000 dddd101101M0mmmm" needs(DOUBLE) is(MOVE) latency(FloatMove);
    VABS_D      "vabs.f64 $d, $m"                  [d=D, m:D]                                     "111011101D110000 dddd101111M0mmmm" needs(DOUBLE) latency(FloatMove);
    VNEG_D      "vneg.f64 $d, $m"                  [d=D, m:D]                                     "111011101D110001 dddd101101M0mmmm" needs(DOUBLE) latency(FloatMove);
    VSQRT_D     "vsqrt.f64 $d, $m"                 [d=D, m:D]                                     "111011101D110001 dddd101111M0mmmm" needs(DOUBLE) latency(FloatDivide);
    VRINTR_D    "vrintr.f64 $d, $m"                [d=D, m:D]                                     "111011101D110110 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VRINTZ_D    "vrintz.f64 $d, $m"                [d=D, m:D]                                     "111011101D110110 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VRINTX_D    "vrintx.f64 $d, $m"                [d=D, m:D]                                     "111011101D110111 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VRINTA_D    "vrinta.f64 $d, $m"                [d=D, m:D]                                     "111111101D111000 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTN_D    "vrintn.f64 $d, $m"                [d=D, m:D]                                     "111111101D111001 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTP_D    "vrintp.f64 $d, $m"                [d=D, m:D]                                     "111111101D111010 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VRINTM_D    "vrintm.f64 $d, $m"                [d=D, m:D]                                     "111111101D111011 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VMAXNM_D    "vmaxnm.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111101D00nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatAdd);
    VMINNM_D    "vminnm.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111101D00nnnn dddd1011N1M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatAdd);
    VSELEQ_D    "vseleq.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111100D00nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELVS_D    "vselvs.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111100D01nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELGE_D    "vselge.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111100D10nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VSELGT_D    "vselgt.f64 $d, $n, $m"            [d=D, n:D, m:D]                                "111111100D11nnnn dddd1011N0M0mmmm" needs(DOUBLE) needs(FPV5) reads(FLAGS) unconditional() latency(FloatMove);
    VMOV_ID     "vmov.f64 $d, #$i"                 [d=D, i:Float]                                 "111011101D11iiii dddd10110000iiii" needs(DOUBLE) needs(VFP3) latency(FloatMove);
    VCMP_D      "vcmp.f64 $d, $m"                  [d:D, m:D]                                     "111011101D110100 dddd101101M0mmmm" needs(DOUBLE) writes(FP_FLAGS) latency(FloatCompare);
    VCMPZ_D     "vcmp.f64 $d, #0"                  [d:D]                                          "111011101D110101 dddd101101000000" needs(DOUBLE) writes(FP_FLAGS) latency(FloatCompare);
    VCVT_F64_S32 "vcvt.f64.s32 $d, $m"             [d=D, m:S]                                     "111011101D111000 dddd101111M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VCVT_S32_F64 "vcvt.s32.f64 $d, $m"             [d=S, m:D]                                     "111011101D111101 dddd101111M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VCVT_F64_U32 "vcvt.f64.u32 $d, $m"             [d=D, m:S]                                     "111011101D111000 dddd101101M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VCVT_U32_F64 "vcvt.u32.f64 $d, $m"             [d=S, m:D]                                     "111011101D111100 dddd101111M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VLDR_D      "vldr $d, [$n(, #$i)]"             [d=D, n:BASE, i:Signed(1020, 4)]               "11101101ID01nnnn dddd1011iiiiiiii" needs(FP_REGS) is(LOAD);
    VSTR_D      "vstr $d, [$n(, #$i)]"             [d:D, n:BASE, i:Signed(1020, 4)]               "11101101ID00nnnn dddd1011iiiiiiii" needs(FP_REGS) is(STORE);
    VLDR_POOL_D "vldr $d, $p$i"                    [d=D, p:Pool, i:Signed(1020, 4)]               "11101101ID011111 dddd1011iiiiiiii" needs(FP_REGS) is(LOAD);
    VCVT_F64_F32 "vcvt.f64.f32 $d, $m"             [d=D, m:S]                                     "111011101D110111 dddd101011M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VCVT_F32_F64 "vcvt.f32.f64 $d, $m"             [d=S, m:D]                                     "111011101D110111 dddd101111M0mmmm" needs(DOUBLE) latency(FloatConvert);
    VCVT_F32_F16 "vcvtb.f32.f16 $d, $m"            [d=S, m:S]                                     "111011101D110010 dddd101001M0mmmm" needs(FP16) latency(FloatConvert);
    /// Leaves the top half of its result as it was.
    VCVT_F16_F32 "vcvtb.f16.f32 $d, $m"            [d=S, m:S]                                     "111011101D110011 dddd101001M0mmmm" needs(FP16) latency(FloatConvert);
    VMRS        "vmrs APSR_nzcv, fpscr"            []                                             "1110111011110001 1111101000010000" needs(FP_REGS) reads(FP_FLAGS) writes(FLAGS) latency(FloatTransfer);
    VMOV_SR     "vmov $n, $t"                      [n=S, t:R]                                     "111011100000nnnn tttt1010N0010000" needs(FP_REGS) latency(FloatTransfer);
    VMOV_RS     "vmov $t, $n"                      [t=R, n:S]                                     "111011100001nnnn tttt1010N0010000" needs(FP_REGS) latency(FloatTransfer);
    VMOV_DRR    "vmov $m, $t, $u"                  [m=D, t:R, u:R]                                "111011000100uuuu tttt101100M1mmmm" needs(FP_REGS) latency(FloatTransfer);
    VMOV_RRD    "vmov $t, $u, $m"                  [t=R, u=R, m:D]                                "111011000101uuuu tttt101100M1mmmm" needs(FP_REGS) latency(FloatTransfer);

    // The rest of the DSP extension, which only intrinsics and assembly use.
    SADD8       "sadd8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    SHADD8      "shadd8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    UADD8       "uadd8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UHADD8      "uhadd8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101000nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SADD16      "sadd16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    SHADD16     "shadd16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    UADD16      "uadd16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UHADD16     "uhadd16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101001nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SASX        "sasx $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    QASX        "qasx $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    SHASX       "shasx $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    UASX        "uasx $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UQASX       "uqasx $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    UHASX       "uhasx $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SSUB8       "ssub8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    SHSUB8      "shsub8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    USUB8       "usub8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UHSUB8      "uhsub8 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SSUB16      "ssub16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    SHSUB16     "shsub16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    USUB16      "usub16 $d, $n, $m"                [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UHSUB16     "uhsub16 $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SSAX        "ssax $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0000mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    QSAX        "qsax $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0001mmmm" needs(DSP) latency(Dsp);
    SHSAX       "shsax $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0010mmmm" needs(DSP) latency(Dsp);
    USAX        "usax $d, $n, $m"                  [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0100mmmm" needs(DSP) is(EFFECT) latency(Dsp);
    UQSAX       "uqsax $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0101mmmm" needs(DSP) latency(Dsp);
    UHSAX       "uhsax $d, $n, $m"                 [d=R, n:R, m:R]                                "111110101110nnnn 1111dddd0110mmmm" needs(DSP) latency(Dsp);
    SEL         "sel $d, $n, $m"                   [d=R, n:R, m:R]                                "111110101010nnnn 1111dddd1000mmmm" needs(DSP) is(EFFECT);
    QDADD       "qdadd $d, $m, $n"                 [d=R, m:R, n:R]                                "111110101000nnnn 1111dddd1001mmmm" needs(DSP) latency(Dsp);
    QDSUB       "qdsub $d, $m, $n"                 [d=R, m:R, n:R]                                "111110101000nnnn 1111dddd1011mmmm" needs(DSP) latency(Dsp);
    SSAT16      "ssat16 $d, #$w, $n"               [d=R, w:Count(16), n:R]                        "111100110010nnnn 0000dddd0000wwww" needs(DSP) latency(Dsp);
    USAT16      "usat16 $d, #$w, $n"               [d=R, w:Range(0, 15), n:R]                     "111100111010nnnn 0000dddd0000wwww" needs(DSP) latency(Dsp);
    SXTB16      "sxtb16 $d, $m(, ror #$r)"         [d=R, m:R, r:Scaled(24, 8)]                    "1111101000101111 1111dddd10rrmmmm" needs(DSP);
    SXTAB16     "sxtab16 $d, $n, $m(, ror #$r)"    [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100010nnnn 1111dddd10rrmmmm" needs(DSP) latency(Dsp);
    UXTAB16     "uxtab16 $d, $n, $m(, ror #$r)"    [d=R, n:R, m:R, r:Scaled(24, 8)]               "111110100011nnnn 1111dddd10rrmmmm" needs(DSP) latency(Dsp);
    SMUAD       "smuad $d, $n, $m"                 [d=R, n:R, m:R]                                "111110110010nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    SMLAD       "smlad $d, $n, $m, $a"             [d=R, n:R, m:R, a:R]                           "111110110010nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMUSD       "smusd $d, $n, $m"                 [d=R, n:R, m:R]                                "111110110100nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    SMLSD       "smlsd $d, $n, $m, $a"             [d=R, n:R, m:R, a:R]                           "111110110100nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMMLS       "smmls $d, $n, $m, $a"             [d=R, n:R, m:R, a:R]                           "111110110110nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMLALD      "smlald $l, $h, $n, $m"            [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1100mmmm" needs(DSP) latency(LongMultiply);
    SMLSLD      "smlsld $l, $h, $n, $m"            [l=R, h=R, n:R, m:R]                           "111110111101nnnn llllhhhh1100mmmm" needs(DSP) latency(LongMultiply);
    SMUADX      "smuadx $d, $n, $m"                [d=R, n:R, m:R]                                "111110110010nnnn 1111dddd0001mmmm" needs(DSP) latency(Multiply);
    SMLADX      "smladx $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110010nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMUSDX      "smusdx $d, $n, $m"                [d=R, n:R, m:R]                                "111110110100nnnn 1111dddd0001mmmm" needs(DSP) latency(Multiply);
    SMLSDX      "smlsdx $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110100nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMMLSR      "smmlsr $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110110nnnn aaaadddd0001mmmm" needs(DSP) latency(Multiply);
    SMLALDX     "smlaldx $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1101mmmm" needs(DSP) latency(LongMultiply);
    SMLSLDX     "smlsldx $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111101nnnn llllhhhh1101mmmm" needs(DSP) latency(LongMultiply);
    USAD8       "usad8 $d, $n, $m"                 [d=R, n:R, m:R]                                "111110110111nnnn 1111dddd0000mmmm" needs(DSP) latency(Multiply);
    USADA8      "usada8 $d, $n, $m, $a"            [d=R, n:R, m:R, a:R]                           "111110110111nnnn aaaadddd0000mmmm" needs(DSP) latency(Multiply);
    SMLALBT     "smlalbt $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1001mmmm" needs(DSP) latency(LongMultiply);
    SMLALTB     "smlaltb $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1010mmmm" needs(DSP) latency(LongMultiply);
    SMLALTT     "smlaltt $l, $h, $n, $m"           [l=R, h=R, n:R, m:R]                           "111110111100nnnn llllhhhh1011mmmm" needs(DSP) latency(LongMultiply);
    CRC32B      "crc32b $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd1000mmmm" needs(CRC) unconditional() latency(Dsp);
    CRC32H      "crc32h $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd1001mmmm" needs(CRC) unconditional() latency(Dsp);
    CRC32W      "crc32w $d, $n, $m"                [d=R, n:R, m:R]                                "111110101100nnnn 1111dddd1010mmmm" needs(CRC) unconditional() latency(Dsp);
    CRC32CB     "crc32cb $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd1000mmmm" needs(CRC) unconditional() latency(Dsp);
    CRC32CH     "crc32ch $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd1001mmmm" needs(CRC) unconditional() latency(Dsp);
    CRC32CW     "crc32cw $d, $n, $m"               [d=R, n:R, m:R]                                "111110101101nnnn 1111dddd1010mmmm" needs(CRC) unconditional() latency(Dsp);

    // Other forms that only assembly uses.
    LDMDB_WB    "ldmdb $n!, $l"                    [n=R, l=List(GENERAL, 2)]                      "111010010011nnnn llllllllllllllll" is(LOAD) latency(LoadMultiple);
    VLDM        "vldmia $n, $l"                    [n:BASE, l=DoubleList]                         "111011001L01nnnn LLLL101Lllllllll" is(LOAD) needs(FP_REGS) latency(LoadMultiple);
    VLDM_WB     "vldmia $n!, $l"                   [n=BASE, l=DoubleList]                         "111011001L11nnnn LLLL101Lllllllll" is(LOAD) needs(FP_REGS) latency(LoadMultiple);
    VLDMDB_WB   "vldmdb $n!, $l"                   [n=BASE, l=DoubleList]                         "111011010L11nnnn LLLL101Lllllllll" is(LOAD) needs(FP_REGS) latency(LoadMultiple);
    STMDB_WB    "stmdb $n!, $l"                    [n=R, l:List(GENERAL, 2)]                      "111010010010nnnn llllllllllllllll" is(STORE) latency(StoreMultiple);
    VSTM        "vstmia $n, $l"                    [n:BASE, l:DoubleList]                         "111011001L00nnnn LLLL101Lllllllll" is(STORE) needs(FP_REGS) latency(StoreMultiple);
    VSTM_WB     "vstmia $n!, $l"                   [n=BASE, l:DoubleList]                         "111011001L10nnnn LLLL101Lllllllll" is(STORE) needs(FP_REGS) latency(StoreMultiple);
    VSTMDB_WB   "vstmdb $n!, $l"                   [n=BASE, l:DoubleList]                         "111011010L10nnnn LLLL101Lllllllll" is(STORE) needs(FP_REGS) latency(StoreMultiple);
    LDRT        "ldrt $t, [$n(, #$i)]"             [t=R, n:BASE, i:Range(0, 255)]                 "111110000101nnnn tttt1110iiiiiiii" is(ORDERED);
    LDRHT       "ldrht $t, [$n(, #$i)]"            [t=R, n:BASE, i:Range(0, 255)]                 "111110000011nnnn tttt1110iiiiiiii" is(ORDERED);
    LDRBT       "ldrbt $t, [$n(, #$i)]"            [t=R, n:BASE, i:Range(0, 255)]                 "111110000001nnnn tttt1110iiiiiiii" is(ORDERED);
    STRT        "strt $t, [$n(, #$i)]"             [t:R, n:BASE, i:Range(0, 255)]                 "111110000100nnnn tttt1110iiiiiiii" is(ORDERED);
    STRHT       "strht $t, [$n(, #$i)]"            [t:R, n:BASE, i:Range(0, 255)]                 "111110000010nnnn tttt1110iiiiiiii" is(ORDERED);
    STRBT       "strbt $t, [$n(, #$i)]"            [t:R, n:BASE, i:Range(0, 255)]                 "111110000000nnnn tttt1110iiiiiiii" is(ORDERED);
    LDREXD      "ldrexd $t, $u, [$n]"              [t=R, u=R, n:BASE]                             "111010001101nnnn ttttuuuu01111111" is(ORDERED) needs(NOT_MICRO) needs(V6K);
    STREXD      "strexd $d, $t, $u, [$n]"          [d=R, t:R, u:R, n:BASE]                        "111010001100nnnn ttttuuuu0111dddd" is(ORDERED) needs(NOT_MICRO) needs(V6K) apart("dtun");
    LDAEXD      "ldaexd $t, $u, [$n]"              [t=R, u=R, n:BASE]                             "111010001101nnnn ttttuuuu11111111" is(ORDERED) needs(NOT_MICRO) needs(ACQUIRE);
    STLEXD      "stlexd $d, $t, $u, [$n]"          [d=R, t:R, u:R, n:BASE]                        "111010001100nnnn ttttuuuu1111dddd" is(ORDERED) needs(NOT_MICRO) needs(ACQUIRE) apart("dtun");
    MOV_RS      "mov $d, $m, $h"                   [d=R, m:R, h:Shifted]                          "11101010010S1111 0hhhddddhhHHmmmm";
    ADR         "adr $d, $p$i"                     [d=R, p:Pool, i:Negated(4095)]                 "11110i10I0I01111 0iiiddddiiiiiiii";
    BX          "bx $m"                            [m:R]                                          "010001110mmmm000" is(EFFECT) latency(Branch);
    RSC_RI      "rsc $d, $n, #$i"                  [d=R, n:R, i:Modified]                         "" a32_only() reads(FLAGS);
    RSC_RR      "rsc $d, $n, $m"                   [d=R, n:R, m:R]                                "" a32_only() reads(FLAGS);
    RSC_RS      "rsc $d, $n, $m, $h"               [d=R, n:R, m:R, h:Shifted]                     "" a32_only() reads(FLAGS) latency(ShiftedAlu);
    VCMPE_S     "vcmpe.f32 $d, $m"                 [d:S, m:S]                                     "111011101D110100 dddd101011M0mmmm" needs(VFP2) writes(FP_FLAGS) latency(FloatCompare);
    VCMPEZ_S    "vcmpe.f32 $d, #0"                 [d:S]                                          "111011101D110101 dddd101011000000" needs(VFP2) writes(FP_FLAGS) latency(FloatCompare);
    VCVTR_S32_S "vcvtr.s32.f32 $d, $m"             [d=S, m:S]                                     "111011101D111101 dddd101001M0mmmm" needs(VFP2) is(EFFECT) latency(FloatConvert);
    VCVTR_U32_S "vcvtr.u32.f32 $d, $m"             [d=S, m:S]                                     "111011101D111100 dddd101001M0mmmm" needs(VFP2) is(EFFECT) latency(FloatConvert);
    VCMPE_D     "vcmpe.f64 $d, $m"                 [d:D, m:D]                                     "111011101D110100 dddd101111M0mmmm" needs(DOUBLE) writes(FP_FLAGS) latency(FloatCompare);
    VCMPEZ_D    "vcmpe.f64 $d, #0"                 [d:D]                                          "111011101D110101 dddd101111000000" needs(DOUBLE) writes(FP_FLAGS) latency(FloatCompare);
    VCVTR_S32_D "vcvtr.s32.f64 $d, $m"             [d=S, m:D]                                     "111011101D111101 dddd101101M0mmmm" needs(DOUBLE) is(EFFECT) latency(FloatConvert);
    VCVTR_U32_D "vcvtr.u32.f64 $d, $m"             [d=S, m:D]                                     "111011101D111100 dddd101101M0mmmm" needs(DOUBLE) is(EFFECT) latency(FloatConvert);

    // System instructions.
    SVC         "svc #$i"                          [i:Range(0, 255)]                              "11011111iiiiiiii" is(ORDERED);
    CPSIE       "cpsie $f"                         [f:Named(INTERRUPT_MASKS)]                     "1011011001100fff" is(ORDERED) needs(V6) unconditional();
    CPSID       "cpsid $f"                         [f:Named(INTERRUPT_MASKS)]                     "1011011001110fff" is(ORDERED) needs(V6) unconditional();
    MRS_M       "mrs $d, $r"                       [d=R, r:Named(MICRO_REGISTERS)]                "1111001111101111 1000ddddrrrrrrrr" is(ORDERED) baseline(MICRO);
    MSR_M       "msr $r, $n"                       [r:Named(MICRO_TARGETS), n:R]                  "111100111000nnnn 1000rr00rrrrrrrr" is(ORDERED) baseline(MICRO);
    MRS         "mrs $d, $r"                       [d=R, r:Named(STATUS_REGISTERS)]               "11110011111r1111 1000dddd00000000" is(ORDERED) needs(NOT_MICRO);
    MSR         "msr $r, $n"                       [r:Named(STATUS_TARGETS), n:R]                 "11110011100rnnnn 1000rrrr00000000" is(ORDERED) needs(NOT_MICRO);
    VMRS_R      "vmrs $t, $r"                      [t=R, r:Named(FP_REGISTERS)]                   "111011101111rrrr tttt101000010000" is(EFFECT) needs(FP_REGS);
    VMSR        "vmsr $r, $t"                      [r:Named(FP_REGISTERS), t:R]                   "111011101110rrrr tttt101000010000" is(EFFECT) needs(FP_REGS) writes(FP_FLAGS);
    MCR         "mcr $p, #$a, $t, $n, $m(, #$b)"   [p:CP, a:Range(0, 7), t:R, n:CR, m:CR, b:Range(0, 7)] "11101110aaa0nnnn ttttppppbbb1mmmm" is(ORDERED) coprocessor();
    MRC         "mrc $p, #$a, $t, $n, $m(, #$b)"   [p:CP, a:Range(0, 7), t=R, n:CR, m:CR, b:Range(0, 7)] "11101110aaa1nnnn ttttppppbbb1mmmm" is(ORDERED) coprocessor();
    MCRR        "mcrr $p, #$a, $t, $u, $m"         [p:CP, a:Range(0, 15), t:R, u:R, m:CR] "111011000100uuuu ttttppppaaaammmm" is(ORDERED) coprocessor();
    MRRC        "mrrc $p, #$a, $t, $u, $m"         [p:CP, a:Range(0, 15), t=R, u=R, m:CR] "111011000101uuuu ttttppppaaaammmm" is(ORDERED) coprocessor();
    RET_EXCEPTION "subs pc, lr, #$i"                 [i:Range(0, 255)]                              "1111001111011110 10001111iiiiiiii" is(RETURN) needs(NOT_MICRO) unconditional();
    RET_NS      "bxns lr"                          []                                             "0100011101110100" is(RETURN) needs(SECURE) unconditional();
    BXNS        "bxns $m"                          [m:R]                                          "010001110mmmm100" is(EFFECT) needs(SECURE) latency(Branch);
    BLXNS       "blxns $m"                         [m:R]                                          "010001111mmmm100" is(CALL) needs(SECURE) unconditional();
    SG          "sg"                               []                                             "1110100101111111 1110100101111111" is(EFFECT) baseline(SECURE);
    TT          "tt $d, $n"                        [d=R, n:R]                                     "111010000100nnnn 1111dddd00000000" is(ORDERED) baseline(SECURE);
    TTT         "ttt $d, $n"                       [d=R, n:R]                                     "111010000100nnnn 1111dddd01000000" is(ORDERED) baseline(SECURE);
    TTA         "tta $d, $n"                       [d=R, n:R]                                     "111010000100nnnn 1111dddd10000000" is(ORDERED) baseline(SECURE);
    TTAT        "ttat $d, $n"                      [d=R, n:R]                                     "111010000100nnnn 1111dddd11000000" is(ORDERED) baseline(SECURE);
    VLSTM       "vlstm $n"                         [n:BASE]                                       "111011000010nnnn 0000101000000000" is(ORDERED) needs(SECURE);
    SAVE_FPCXT  "vstr fpcxtns, [sp, #$i]!"         [i:Signed(508, 4)]                             "11101101I1101101 110011111iiiiiii" is(ORDERED) moves_sp() needs(V8_1M);
    LOAD_FPCXT  "vldr fpcxtns, [sp], #$i"          [i:Signed(508, 4)]                             "11101100I1111101 110011111iiiiiii" is(ORDERED) moves_sp() needs(V8_1M);
    CLEAR_VPR   "vscclrm {vpr}"                    []                                             "1110110010011111 0000101000000000" is(EFFECT) needs(V8_1M);
    CLEAR_VFP   "vscclrm {s0-s15, vpr}"            []                                             "1110110010011111 0000101000010000" is(EFFECT) needs(V8_1M) writes(Units::span(16, 16));
    VLLDM       "vlldm $n"                         [n:BASE]                                       "111011000011nnnn 0000101000000000" is(ORDERED) needs(SECURE);

    // Exceptions, processor modes and hints, which only assembly uses.
    CPS         "cps #$m"                          [m:MODE]                                       "1111001110101111 10000001000mmmmm" is(ORDERED) needs(NOT_MICRO) needs(V6) unconditional();
    CPSIE_MODE  "cpsie $f, #$m"                    [f:Named(INTERRUPT_MASKS), m:MODE]             "1111001110101111 10000101fffmmmmm" is(ORDERED) needs(NOT_MICRO) needs(V6) unconditional();
    CPSID_MODE  "cpsid $f, #$m"                    [f:Named(INTERRUPT_MASKS), m:MODE]             "1111001110101111 10000111fffmmmmm" is(ORDERED) needs(NOT_MICRO) needs(V6) unconditional();
    SRSDB       "srsdb sp$w, #$m"                  [w:BACK, m:MODE]                               "1110100000w01101 11000000000mmmmm" is(ORDERED) needs(NOT_MICRO) needs(V6);
    RFEDB       "rfedb $n$w"                       [n:BASE, w:BACK]                               "1110100000w1nnnn 1100000000000000" is(ORDERED) needs(NOT_MICRO) needs(V6);
    SRSIA       "srsia sp$w, #$m"                  [w:BACK, m:MODE]                               "1110100110w01101 11000000000mmmmm" is(ORDERED) needs(NOT_MICRO) needs(V6);
    RFEIA       "rfeia $n$w"                       [n:BASE, w:BACK]                               "1110100110w1nnnn 1100000000000000" is(ORDERED) needs(NOT_MICRO) needs(V6);
    SRSDA       "srsda sp$w, #$m"                  [w:BACK, m:MODE]                               "" a32_only() is(ORDERED) needs(NOT_MICRO) needs(V6);
    RFEDA       "rfeda $n$w"                       [n:BASE, w:BACK]                               "" a32_only() is(ORDERED) needs(NOT_MICRO) needs(V6);
    SRSIB       "srsib sp$w, #$m"                  [w:BACK, m:MODE]                               "" a32_only() is(ORDERED) needs(NOT_MICRO) needs(V6);
    RFEIB       "rfeib $n$w"                       [n:BASE, w:BACK]                               "" a32_only() is(ORDERED) needs(NOT_MICRO) needs(V6);
    ERET        "eret"                             []                                             "1111001111011110 1000111100000000" is(ORDERED) needs(NOT_MICRO);
    HVC         "hvc #$i"                          [i:Range(0, 65535)]                            "111101111110iiii 1000iiiiiiiiiiii" is(ORDERED) needs(NOT_MICRO) unconditional();
    SMC         "smc #$i"                          [i:Range(0, 15)]                               "111101111111iiii 1000000000000000" is(ORDERED) needs(NOT_MICRO);
    SETEND      "setend $e"                        [e:Named(BYTE_ORDERS)]                         "101101100101e000" is(ORDERED) needs(NOT_MICRO) needs(V6) unconditional() before_v8();
    MSR_I       "msr $r, #$i"                      [r:Named(STATUS_TARGETS), i:Modified]          "" a32_only() is(ORDERED);
    MRS_BANKED  "mrs $d, $r"                       [d=R, r:Named(BANKED_REGISTERS)]               "11110011111rrrrr 1000dddd001r0000" is(ORDERED) needs(NOT_MICRO);
    MSR_BANKED  "msr $r, $n"                       [r:Named(BANKED_REGISTERS), n:R]               "11110011100rnnnn 1000rrrr001r0000" is(ORDERED) needs(NOT_MICRO);
    NOP_W       "nop.w"                            []                                             "1111001110101111 1000000000000000" is(ORDERED);
    YIELD_W     "yield.w"                          []                                             "1111001110101111 1000000000000001" is(ORDERED);
    WFE_W       "wfe.w"                            []                                             "1111001110101111 1000000000000010" is(ORDERED);
    WFI_W       "wfi.w"                            []                                             "1111001110101111 1000000000000011" is(ORDERED);
    SEV_W       "sev.w"                            []                                             "1111001110101111 1000000000000100" is(ORDERED);
    UDF_W       "udf.w #$i"                        [i:Range(0, 65535)]                            "111101111111iiii 1010iiiiiiiiiiii" is(ORDERED) unconditional();
    SEVL        "sevl"                             []                                             "1011111101010000" is(ORDERED) needs(V8) needs(NOT_MICRO);
    HINT        "hint #$i"                         [i:Range(0, 15)]                               "10111111iiii0000" is(ORDERED);
    HINT_W      "hint.w #$i"                       [i:Range(0, 239)]                              "1111001110101111 10000000iiiiiiii" is(ORDERED);
    CSDB        "csdb"                             []                                             "1111001110101111 1000000000010100" is(ORDERED) unconditional();
    DBG         "dbg #$i"                          [i:Range(0, 15)]                               "1111001110101111 100000001111iiii" is(ORDERED);
    BTI         "bti"                              []                                             "1111001110101111 1000000000001111" is(ORDERED) needs(MICRO);
    PAC         "pac r12, lr, sp"                  []                                             "1111001110101111 1000000000011101" is(ORDERED) needs(MICRO) reads(SIGNED) writes(SIGNATURE);
    PACBTI      "pacbti r12, lr, sp"               []                                             "1111001110101111 1000000000001101" is(ORDERED) needs(MICRO) reads(SIGNED) writes(SIGNATURE);
    AUT         "aut r12, lr, sp"                  []                                             "1111001110101111 1000000000101101" is(ORDERED) needs(MICRO) reads(SIGNED) reads(SIGNATURE) unconditional();
    BLX_I       "blx $t"                           [t:ArmTarget]                                  "11110ttttttttttt 11T0Tttttttttttt" is(CALL) baseline(V5) needs(NOT_MICRO);
    TBB_R       "tbb [$n, $m]"                     [n:R, m:R]                                     "111010001101nnnn 111100000000mmmm" is(EFFECT) latency(Branch);
    TBH_R       "tbh [$n, $m, lsl #1]"             [n:R, m:R]                                     "111010001101nnnn 111100000001mmmm" is(EFFECT) latency(Branch);

    // Ways to address memory that only assembly uses.
    LDR_X       "ldr $t, [$n, $m(, $h)]$w"         [t=R, n:BASE, m:Index, h:Shifted, w:BACK]      "" a32_only() is(LOAD);
    LDR_XPOST   "ldr $t, [$n], $m(, $h)"           [t=R, n:BASE, m:Index, h:Shifted]              "" a32_only() is(LOAD);
    LDRT_POST   "ldrt $t, [$n], #$i"               [t=R, n:BASE, i:Signed(4095, 1)]               "" a32_only() is(ORDERED);
    LDRB_X      "ldrb $t, [$n, $m(, $h)]$w"        [t=R, n:BASE, m:Index, h:Shifted, w:BACK]      "" a32_only() is(LOAD);
    LDRB_XPOST  "ldrb $t, [$n], $m(, $h)"          [t=R, n:BASE, m:Index, h:Shifted]              "" a32_only() is(LOAD);
    LDRBT_POST  "ldrbt $t, [$n], #$i"              [t=R, n:BASE, i:Signed(4095, 1)]               "" a32_only() is(ORDERED);
    STR_X       "str $t, [$n, $m(, $h)]$w"         [t:R, n:BASE, m:Index, h:Shifted, w:BACK]      "" a32_only() is(STORE);
    STR_XPOST   "str $t, [$n], $m(, $h)"           [t:R, n:BASE, m:Index, h:Shifted]              "" a32_only() is(STORE);
    STRT_POST   "strt $t, [$n], #$i"               [t:R, n:BASE, i:Signed(4095, 1)]               "" a32_only() is(ORDERED);
    STRB_X      "strb $t, [$n, $m(, $h)]$w"        [t:R, n:BASE, m:Index, h:Shifted, w:BACK]      "" a32_only() is(STORE);
    STRB_XPOST  "strb $t, [$n], $m(, $h)"          [t:R, n:BASE, m:Index, h:Shifted]              "" a32_only() is(STORE);
    STRBT_POST  "strbt $t, [$n], #$i"              [t:R, n:BASE, i:Signed(4095, 1)]               "" a32_only() is(ORDERED);
    LDRH_X      "ldrh $t, [$n, $m]$w"              [t=R, n:BASE, m:Index, w:BACK]                 "" a32_only() is(LOAD);
    LDRH_XPOST  "ldrh $t, [$n], $m"                [t=R, n:BASE, m:Index]                         "" a32_only() is(LOAD);
    LDRHT_POST  "ldrht $t, [$n], #$i"              [t=R, n:BASE, i:Signed(255, 1)]                "" a32_only() is(ORDERED) needs(T2);
    LDRSB_X     "ldrsb $t, [$n, $m]$w"             [t=R, n:BASE, m:Index, w:BACK]                 "" a32_only() is(LOAD);
    LDRSB_XPOST "ldrsb $t, [$n], $m"               [t=R, n:BASE, m:Index]                         "" a32_only() is(LOAD);
    LDRSH_X     "ldrsh $t, [$n, $m]$w"             [t=R, n:BASE, m:Index, w:BACK]                 "" a32_only() is(LOAD);
    LDRSH_XPOST "ldrsh $t, [$n], $m"               [t=R, n:BASE, m:Index]                         "" a32_only() is(LOAD);
    STRH_X      "strh $t, [$n, $m]$w"              [t:R, n:BASE, m:Index, w:BACK]                 "" a32_only() is(STORE);
    STRH_XPOST  "strh $t, [$n], $m"                [t:R, n:BASE, m:Index]                         "" a32_only() is(STORE);
    STRHT_POST  "strht $t, [$n], #$i"              [t:R, n:BASE, i:Signed(255, 1)]                "" a32_only() is(ORDERED) needs(T2);
    LDRD_X      "ldrd $t, $u, [$n, $m]$w"          [t=R, u=Odd, n:BASE, m:Index, w:BACK]          "" a32_only() is(LOAD) needs(DSP) latency(LoadMultiple);
    LDRD_XPOST  "ldrd $t, $u, [$n], $m"            [t=R, u=Odd, n:BASE, m:Index]                  "" a32_only() is(LOAD) needs(DSP) latency(LoadMultiple);
    STRD_X      "strd $t, $u, [$n, $m]$w"          [t:R, u:Odd, n:BASE, m:Index, w:BACK]          "" a32_only() is(STORE) needs(DSP) latency(StoreMultiple);
    STRD_XPOST  "strd $t, $u, [$n], $m"            [t:R, u:Odd, n:BASE, m:Index]                  "" a32_only() is(STORE) needs(DSP) latency(StoreMultiple);
    LDRSBT      "ldrsbt $t, [$n(, #$i)]"           [t=R, n:BASE, i:Range(0, 255)]                 "111110010001nnnn tttt1110iiiiiiii" is(ORDERED);
    LDRSHT      "ldrsht $t, [$n(, #$i)]"           [t=R, n:BASE, i:Range(0, 255)]                 "111110010011nnnn tttt1110iiiiiiii" is(ORDERED);
    LDRB_POOL   "ldrb $t, $p$i"                    [t=R, p:Pool, i:Signed(4095, 1)]               "11111000I0011111 ttttiiiiiiiiiiii" is(LOAD);
    LDRH_POOL   "ldrh $t, $p$i"                    [t=R, p:Pool, i:Signed(4095, 1)]               "11111000I0111111 ttttiiiiiiiiiiii" is(LOAD);
    LDRSB_POOL  "ldrsb $t, $p$i"                   [t=R, p:Pool, i:Signed(4095, 1)]               "11111001I0011111 ttttiiiiiiiiiiii" is(LOAD);
    LDRSH_POOL  "ldrsh $t, $p$i"                   [t=R, p:Pool, i:Signed(4095, 1)]               "11111001I0111111 ttttiiiiiiiiiiii" is(LOAD);
    LDRD_POOL   "ldrd $t, $u, $p$i"                [t=R, u=R, p:Pool, i:Signed(1020, 4)]          "11101001I1011111 ttttuuuuiiiiiiii" is(LOAD) latency(LoadMultiple);
    LDM_X       "ldm $n$w, $l$u"                   [n:BASE, w:BACK, l=List(GENERAL, 1), u:Mark('^')] "" a32_only() is(LOAD) latency(LoadMultiple);
    LDMIB_X     "ldmib $n$w, $l$u"                 [n:BASE, w:BACK, l=List(GENERAL, 1), u:Mark('^')] "" a32_only() is(LOAD) latency(LoadMultiple);
    LDMDA_X     "ldmda $n$w, $l$u"                 [n:BASE, w:BACK, l=List(GENERAL, 1), u:Mark('^')] "" a32_only() is(LOAD) latency(LoadMultiple);
    LDMDB_X     "ldmdb $n$w, $l$u"                 [n:BASE, w:BACK, l=List(GENERAL, 1), u:Mark('^')] "" a32_only() is(LOAD) latency(LoadMultiple);
    STM_X       "stm $n$w, $l$u"                   [n:BASE, w:BACK, l:List(GENERAL, 1), u:Mark('^')] "" a32_only() is(STORE) latency(StoreMultiple);
    STMIB_X     "stmib $n$w, $l$u"                 [n:BASE, w:BACK, l:List(GENERAL, 1), u:Mark('^')] "" a32_only() is(STORE) latency(StoreMultiple);
    STMDA_X     "stmda $n$w, $l$u"                 [n:BASE, w:BACK, l:List(GENERAL, 1), u:Mark('^')] "" a32_only() is(STORE) latency(StoreMultiple);
    STMDB_X     "stmdb $n$w, $l$u"                 [n:BASE, w:BACK, l:List(GENERAL, 1), u:Mark('^')] "" a32_only() is(STORE) latency(StoreMultiple);
    SWP         "swp $t, $m, [$n]"                 [t=R, m:R, n:R]                                "" a32_only() is(ORDERED) before_v8() apart("ntm");
    SWPB        "swpb $t, $m, [$n]"                [t=R, m:R, n:R]                                "" a32_only() is(ORDERED) before_v8() apart("ntm");
    PLDW        "pldw [$n(, #$i)]"                 [n:BASE, i:Offset]                             "11111000I011nnnn 1111iiiiiiiiiiii" is(EFFECT) needs(NOT_MICRO);
    PLD_RR      "pld [$n, $m(, lsl #$i)]"          [n:BASE, m:R, i:Range(0, 3)]                   "111110000001nnnn 1111000000iimmmm" is(EFFECT);

    // The rest of the coprocessor instructions.
    MCR2        "mcr2 $p, #$a, $t, $n, $m(, #$b)"  [p:CP, a:Range(0, 7), t:R, n:CR, m:CR, b:Range(0, 7)] "11111110aaa0nnnn ttttppppbbb1mmmm" is(ORDERED) coprocessor() before_v8();
    MRC2        "mrc2 $p, #$a, $t, $n, $m(, #$b)"  [p:CP, a:Range(0, 7), t=R, n:CR, m:CR, b:Range(0, 7)] "11111110aaa1nnnn ttttppppbbb1mmmm" is(ORDERED) coprocessor() before_v8();
    MCRR2       "mcrr2 $p, #$a, $t, $u, $m"        [p:CP, a:Range(0, 15), t:R, u:R, m:CR]         "111111000100uuuu ttttppppaaaammmm" is(ORDERED) coprocessor() before_v8();
    MRRC2       "mrrc2 $p, #$a, $t, $u, $m"        [p:CP, a:Range(0, 15), t=R, u=R, m:CR]         "111111000101uuuu ttttppppaaaammmm" is(ORDERED) coprocessor() before_v8();
    CDP         "cdp $p, #$a, $d, $n, $m, #$b"     [p:CP, a:Range(0, 15), d:CR, n:CR, m:CR, b:Range(0, 7)] "11101110aaaannnn ddddppppbbb0mmmm" is(ORDERED) coprocessor() before_v8();
    LDC         "ldc $p, $d, [$n(, #$i)]$w"        [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11101101I0w1nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDC_POST    "ldc $p, $d, [$n], #$i"            [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11101100I011nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDCL        "ldcl $p, $d, [$n(, #$i)]$w"       [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11101101I1w1nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDCL_POST   "ldcl $p, $d, [$n], #$i"           [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11101100I111nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC         "stc $p, $d, [$n(, #$i)]$w"        [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11101101I0w0nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC_POST    "stc $p, $d, [$n], #$i"            [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11101100I010nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STCL        "stcl $p, $d, [$n(, #$i)]$w"       [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11101101I1w0nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STCL_POST   "stcl $p, $d, [$n], #$i"           [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11101100I110nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    CDP2        "cdp2 $p, #$a, $d, $n, $m, #$b"    [p:CP, a:Range(0, 15), d:CR, n:CR, m:CR, b:Range(0, 7)] "11111110aaaannnn ddddppppbbb0mmmm" is(ORDERED) coprocessor() before_v8();
    LDC2        "ldc2 $p, $d, [$n(, #$i)]$w"       [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11111101I0w1nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDC2_POST   "ldc2 $p, $d, [$n], #$i"           [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11111100I011nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDC2L       "ldc2l $p, $d, [$n(, #$i)]$w"      [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11111101I1w1nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    LDC2L_POST  "ldc2l $p, $d, [$n], #$i"          [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11111100I111nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC2        "stc2 $p, $d, [$n(, #$i)]$w"       [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11111101I0w0nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC2_POST   "stc2 $p, $d, [$n], #$i"           [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11111100I010nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC2L       "stc2l $p, $d, [$n(, #$i)]$w"      [p:CP, d:CR, n:BASE, i:Signed(1020, 4), w:BACK] "11111101I1w0nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();
    STC2L_POST  "stc2l $p, $d, [$n], #$i"          [p:CP, d:CR, n:BASE, i:Signed(1020, 4)]        "11111100I110nnnn ddddppppiiiiiiii" is(ORDERED) coprocessor() before_v8();

    // The rest of the floating-point conversions and moves.
    VCVTA_S32_S "vcvta.s32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111100 dddd101011M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTA_U32_S "vcvta.u32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111100 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTN_S32_S "vcvtn.s32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111101 dddd101011M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTN_U32_S "vcvtn.u32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111101 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTP_S32_S "vcvtp.s32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111110 dddd101011M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTP_U32_S "vcvtp.u32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111110 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTM_S32_S "vcvtm.s32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111111 dddd101011M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTM_U32_S "vcvtm.u32.f32 $d, $m"             [d=S, m:S]                                     "111111101D111111 dddd101001M0mmmm" needs(VFP2) needs(FPV5) unconditional() latency(FloatConvert);
    VFIX_S32_S  "vcvt.s32.f32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111110 dddd101011I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFLOAT_S32_S "vcvt.f32.s32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111010 dddd101011I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFIX_S16_S  "vcvt.s16.f32 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111110 dddd101001I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFLOAT_S16_S "vcvt.f32.s16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111010 dddd101001I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFIX_U32_S  "vcvt.u32.f32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111111 dddd101011I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFLOAT_U32_S "vcvt.f32.u32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111011 dddd101011I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFIX_U16_S  "vcvt.u16.f32 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111111 dddd101001I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VFLOAT_U16_S "vcvt.f32.u16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111011 dddd101001I0iiii" needs(VFP2) needs(VFP3) latency(FloatConvert);
    VCVTA_S32_D "vcvta.s32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111100 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTA_U32_D "vcvta.u32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111100 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTN_S32_D "vcvtn.s32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111101 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTN_U32_D "vcvtn.u32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111101 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTP_S32_D "vcvtp.s32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111110 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTP_U32_D "vcvtp.u32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111110 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTM_S32_D "vcvtm.s32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111111 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VCVTM_U32_D "vcvtm.u32.f64 $d, $m"             [d=S, m:D]                                     "111111101D111111 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) unconditional() latency(FloatConvert);
    VFIX_S32_D  "vcvt.s32.f64 $d, $d, #$i"         [d=D, i:Fraction(32)]                          "111011101D111110 dddd101111I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFLOAT_S32_D "vcvt.f64.s32 $d, $d, #$i"         [d=D, i:Fraction(32)]                          "111011101D111010 dddd101111I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFIX_S16_D  "vcvt.s16.f64 $d, $d, #$i"         [d=D, i:Fraction(16)]                          "111011101D111110 dddd101101I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFLOAT_S16_D "vcvt.f64.s16 $d, $d, #$i"         [d=D, i:Fraction(16)]                          "111011101D111010 dddd101101I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFIX_U32_D  "vcvt.u32.f64 $d, $d, #$i"         [d=D, i:Fraction(32)]                          "111011101D111111 dddd101111I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFLOAT_U32_D "vcvt.f64.u32 $d, $d, #$i"         [d=D, i:Fraction(32)]                          "111011101D111011 dddd101111I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFIX_U16_D  "vcvt.u16.f64 $d, $d, #$i"         [d=D, i:Fraction(16)]                          "111011101D111111 dddd101101I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VFLOAT_U16_D "vcvt.f64.u16 $d, $d, #$i"         [d=D, i:Fraction(16)]                          "111011101D111011 dddd101101I0iiii" needs(DOUBLE) needs(VFP3) latency(FloatConvert);
    VCVTT_F32_F16 "vcvtt.f32.f16 $d, $m"             [d=S, m:S]                                     "111011101D110010 dddd101011M0mmmm" needs(FP16) latency(FloatConvert);
    VCVTT_F16_F32 "vcvtt.f16.f32 $d, $m"             [d=S, m:S]                                     "111011101D110011 dddd101011M0mmmm" needs(FP16) latency(FloatConvert);
    VCVTB_F64_F16 "vcvtb.f64.f16 $d, $m"             [d=D, m:S]                                     "111011101D110010 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VCVTB_F16_F64 "vcvtb.f16.f64 $d, $m"             [d=S, m:D]                                     "111011101D110011 dddd101101M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VCVTT_F64_F16 "vcvtt.f64.f16 $d, $m"             [d=D, m:S]                                     "111011101D110010 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VCVTT_F16_F64 "vcvtt.f16.f64 $d, $m"             [d=S, m:D]                                     "111011101D110011 dddd101111M0mmmm" needs(DOUBLE) needs(FPV5) latency(FloatConvert);
    VMOV_SSRR   "vmov $m, $n, $t, $u"              [m=S, n=NextSingle, t:R, u:R]                  "111011000100uuuu tttt101000M1mmmm" needs(FP_REGS) latency(FloatTransfer);
    VMOV_RRSS   "vmov $t, $u, $m, $n"              [t=R, u=R, m:S, n:NextSingle]                  "111011000101uuuu tttt101000M1mmmm" needs(FP_REGS) latency(FloatTransfer);
    VMOV_LANE_R "vmov.32 $n[$i], $t"               [n=D, i:Range(0, 1), t:R]                      "1110111000i0nnnn tttt1011N0010000" needs(FP_REGS) latency(FloatTransfer);
    VMOV_R_LANE "vmov.32 $t, $n[$i]"               [t=R, n:D, i:Range(0, 1)]                      "1110111000i1nnnn tttt1011N0010000" needs(FP_REGS) latency(FloatTransfer);

    // Armv8.1-M: low-overhead loops. `le` takes a trailing `Tied`, and leaves lr alone when it falls through.
    /// Takes a trailing `Tied`, which is never zero. Only that promise tells it from a `SUB_RI`, and lets it join an `LE`.
    COUNT_DOWN  "subs.w $l, lr, #1"                [l=COUNTER]                                    "1111000110111110 0000111000000001" needs(LOB) compares() unconditional();
    DLS         "dls $l, $n"                       [l=COUNTER, n:R]                               "111100000100nnnn 1110000000000001" needs(LOB) unconditional();
    WLS         "wls $l, $n, $t"                   [l=COUNTER, n:R, t:LoopTarget(1)]              "111100000100nnnn 1100Ttttttttttt1" needs(LOB) is(BRANCH) is(CONDITIONAL) unconditional();
    LE          "le $l, $t"                        [l=COUNTER, t:LoopTarget(-1)]                  "1111000000001111 1100Ttttttttttt1" needs(LOB) is(BRANCH) is(CONDITIONAL) unconditional();
    LE_FOREVER  "le $t"                            [t:LoopTarget(-1)]                             "1111000000101111 1100Ttttttttttt1" needs(LOB) is(BRANCH) unconditional();

    // Conditional selection: `n` if the condition holds, and otherwise `m`, as it is or changed. The aliases name the opposite condition.
    CSEL        "csel $d, $n, $m, $k"              [d=R, n:CoreOrZero, m:CoreOrZero, k:Named(CONDITIONS)] "111010100101nnnn 1000ddddkkkkmmmm" needs(V8_1M) reads(FLAGS) unconditional();
    CSINC       "csinc $d, $n, $m, $k"             [d=R, n:CoreOrZero, m:CoreOrZero, k:Named(CONDITIONS)] "111010100101nnnn 1001ddddkkkkmmmm" needs(V8_1M) reads(FLAGS) unconditional();
    CSINV       "csinv $d, $n, $m, $k"             [d=R, n:CoreOrZero, m:CoreOrZero, k:Named(CONDITIONS)] "111010100101nnnn 1010ddddkkkkmmmm" needs(V8_1M) reads(FLAGS) unconditional();
    CSNEG       "csneg $d, $n, $m, $k"             [d=R, n:CoreOrZero, m:CoreOrZero, k:Named(CONDITIONS)] "111010100101nnnn 1011ddddkkkkmmmm" needs(V8_1M) reads(FLAGS) unconditional();
    CINC        "cinc $d, $n, $k"                  [d=R, n:R, k:Named(OPPOSITES)]                 "111010100101nnnn 1001ddddkkkkNNNN" needs(V8_1M) reads(FLAGS) unconditional();
    CINV        "cinv $d, $n, $k"                  [d=R, n:R, k:Named(OPPOSITES)]                 "111010100101nnnn 1010ddddkkkkNNNN" needs(V8_1M) reads(FLAGS) unconditional();
    CNEG        "cneg $d, $n, $k"                  [d=R, n:R, k:Named(OPPOSITES)]                 "111010100101nnnn 1011ddddkkkkNNNN" needs(V8_1M) reads(FLAGS) unconditional();
    CSET        "cset $d, $k"                      [d=R, k:Named(OPPOSITES)]                      "1110101001011111 1001ddddkkkk1111" needs(V8_1M) reads(FLAGS) unconditional();
    CSETM       "csetm $d, $k"                     [d=R, k:Named(OPPOSITES)]                      "1110101001011111 1010ddddkkkk1111" needs(V8_1M) reads(FLAGS) unconditional();

    // The scalar shifts of MVE. Each takes a trailing `Tied` for each result. An amount in a register has a sign.
    LSLL_I      "lsll $l, $h, #$i"                 [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll0 0iiihhh1ii001111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    LSRL_I      "lsrl $l, $h, #$i"                 [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll0 0iiihhh1ii011111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    ASRL_I      "asrl $l, $h, #$i"                 [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll0 0iiihhh1ii101111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    UQSHLL      "uqshll $l, $h, #$i"               [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll1 0iiihhh1ii001111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    URSHRL      "urshrl $l, $h, #$i"               [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll1 0iiihhh1ii011111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    SRSHRL      "srshrl $l, $h, #$i"               [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll1 0iiihhh1ii101111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    SQSHLL      "sqshll $l, $h, #$i"               [l=Halved(EVEN), h=Halved(ODD), i:Range(1, 32)] "111010100101lll1 0iiihhh1ii111111" needs(LONG_SHIFTS) latency(ShiftedAlu);
    LSLL_R      "lsll $l, $h, $m"                  [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll0 mmmmhhh100001101" needs(LONG_SHIFTS) apart("mlh") latency(ShiftedAlu);
    ASRL_R      "asrl $l, $h, $m"                  [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll0 mmmmhhh100101101" needs(LONG_SHIFTS) apart("mlh") latency(ShiftedAlu);
    UQRSHLL_64  "uqrshll $l, $h, #64, $m"          [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll1 mmmmhhh100001101" needs(LONG_SHIFTS) apart("mlh") latency(Dsp);
    UQRSHLL_48  "uqrshll $l, $h, #48, $m"          [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll1 mmmmhhh110001101" needs(LONG_SHIFTS) apart("mlh") latency(Dsp);
    SQRSHRL_64  "sqrshrl $l, $h, #64, $m"          [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll1 mmmmhhh100101101" needs(LONG_SHIFTS) apart("mlh") latency(Dsp);
    SQRSHRL_48  "sqrshrl $l, $h, #48, $m"          [l=Halved(EVEN), h=Halved(ODD), m:R]           "111010100101lll1 mmmmhhh110101101" needs(LONG_SHIFTS) apart("mlh") latency(Dsp);
    UQSHL       "uqshl $a, #$i"                    [a=R, i:Range(1, 32)]                          "111010100101aaaa 0iii1111ii001111" needs(LONG_SHIFTS) latency(Dsp);
    URSHR       "urshr $a, #$i"                    [a=R, i:Range(1, 32)]                          "111010100101aaaa 0iii1111ii011111" needs(LONG_SHIFTS) latency(Dsp);
    SRSHR       "srshr $a, #$i"                    [a=R, i:Range(1, 32)]                          "111010100101aaaa 0iii1111ii101111" needs(LONG_SHIFTS) latency(Dsp);
    SQSHL       "sqshl $a, #$i"                    [a=R, i:Range(1, 32)]                          "111010100101aaaa 0iii1111ii111111" needs(LONG_SHIFTS) latency(Dsp);
    UQRSHL      "uqrshl $a, $m"                    [a=R, m:R]                                     "111010100101aaaa mmmm111100001101" needs(LONG_SHIFTS) apart("ma") latency(Dsp);
    SQRSHR      "sqrshr $a, $m"                    [a=R, m:R]                                     "111010100101aaaa mmmm111100101101" needs(LONG_SHIFTS) apart("ma") latency(Dsp);

    // Clearing of registers, and the pointer authentication that is not a hint.
    CLRM        "clrm $l"                          [l=ClearedList]                                "1110100010011111 llllllllllllllll" needs(V8_1M) is(EFFECT);
    VSCCLRM     "vscclrm $l"                       [l=ClearedRun]                                 "111011001L011111 LLLL101Lllllllll" needs(V8_1M) is(EFFECT);
    PACG        "pacg $d, $n, $m"                  [d=R, n:R, m:BASE]                             "111110110110nnnn 1111dddd0000mmmm" needs(AUTHENTICATION) is(EFFECT);
    AUTG        "autg $a, $n, $m"                  [a:R, n:R, m:BASE]                             "111110110101nnnn aaaa11110000mmmm" needs(AUTHENTICATION) is(EFFECT);
    BXAUT       "bxaut $a, $n, $m"                 [a:R, n:R, m:BASE]                             "111110110101nnnn aaaa11110001mmmm" needs(AUTHENTICATION) is(EFFECT) latency(Branch);
    RET_AUT     "bxaut r12, lr, sp"                []                                             "1111101101011110 1100111100011101" needs(AUTHENTICATION) is(RETURN) reads(SIGNED) reads(SIGNATURE);

    // The custom datapath. Those that accumulate take a trailing `Tied`.
    CX1         "cx1 $p, $d, #$i"                  [p:Datapath, d=R, i:Range(0, 8191)]            "1110111000iiiiii dddd0pppi0iiiiii" needs(CDE) unconditional() latency(Dsp);
    CX1A        "cx1a $p, $d, #$i"                 [p:Datapath, d=R, i:Range(0, 8191)]            "1111111000iiiiii dddd0pppi0iiiiii" needs(CDE) latency(Dsp);
    CX1D        "cx1d $p, $d, $e, #$i"             [p:Datapath, d=R, e=Odd, i:Range(0, 8191)]     "1110111000iiiiii dddd0pppi1iiiiii" needs(CDE) unconditional() latency(Dsp);
    CX1DA       "cx1da $p, $d, $e, #$i"            [p:Datapath, d=R, e=Odd, i:Range(0, 8191)]     "1111111000iiiiii dddd0pppi1iiiiii" needs(CDE) latency(Dsp);
    CX2         "cx2 $p, $d, $n, #$i"              [p:Datapath, d=R, n:R, i:Range(0, 511)]        "1110111001iinnnn dddd0pppi0iiiiii" needs(CDE) unconditional() latency(Dsp);
    CX2A        "cx2a $p, $d, $n, #$i"             [p:Datapath, d=R, n:R, i:Range(0, 511)]        "1111111001iinnnn dddd0pppi0iiiiii" needs(CDE) latency(Dsp);
    CX2D        "cx2d $p, $d, $e, $n, #$i"         [p:Datapath, d=R, e=Odd, n:R, i:Range(0, 511)] "1110111001iinnnn dddd0pppi1iiiiii" needs(CDE) unconditional() latency(Dsp);
    CX2DA       "cx2da $p, $d, $e, $n, #$i"        [p:Datapath, d=R, e=Odd, n:R, i:Range(0, 511)] "1111111001iinnnn dddd0pppi1iiiiii" needs(CDE) latency(Dsp);
    CX3         "cx3 $p, $d, $n, $m, #$i"          [p:Datapath, d=R, n:R, m:R, i:Range(0, 63)]    "111011101iiinnnn mmmm0pppi0iidddd" needs(CDE) unconditional() latency(Dsp);
    CX3A        "cx3a $p, $d, $n, $m, #$i"         [p:Datapath, d=R, n:R, m:R, i:Range(0, 63)]    "111111101iiinnnn mmmm0pppi0iidddd" needs(CDE) latency(Dsp);
    CX3D        "cx3d $p, $d, $e, $n, $m, #$i"     [p:Datapath, d=R, e=Odd, n:R, m:R, i:Range(0, 63)] "111011101iiinnnn mmmm0pppi1iidddd" needs(CDE) unconditional() latency(Dsp);
    CX3DA       "cx3da $p, $d, $e, $n, $m, #$i"    [p:Datapath, d=R, e=Odd, n:R, m:R, i:Range(0, 63)] "111111101iiinnnn mmmm0pppi1iidddd" needs(CDE) latency(Dsp);
    VCX1_S      "vcx1 $p, $d, #$i"                 [p:Datapath, d=S, i:Range(0, 2047)]            "111011000D10iiii dddd0pppi0iiiiii" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX1A_S     "vcx1a $p, $d, #$i"                [p:Datapath, d=S, i:Range(0, 2047)]            "111111000D10iiii dddd0pppi0iiiiii" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX1_D      "vcx1 $p, $d, #$i"                 [p:Datapath, d=D, i:Range(0, 2047)]            "111011010D10iiii dddd0pppi0iiiiii" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX1A_D     "vcx1a $p, $d, #$i"                [p:Datapath, d=D, i:Range(0, 2047)]            "111111010D10iiii dddd0pppi0iiiiii" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX2_S      "vcx2 $p, $d, $m, #$i"             [p:Datapath, d=S, m:S, i:Range(0, 63)]         "111011000D11iiii dddd0pppi0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX2A_S     "vcx2a $p, $d, $m, #$i"            [p:Datapath, d=S, m:S, i:Range(0, 63)]         "111111000D11iiii dddd0pppi0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX2_D      "vcx2 $p, $d, $m, #$i"             [p:Datapath, d=D, m:D, i:Range(0, 63)]         "111011010D11iiii dddd0pppi0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX2A_D     "vcx2a $p, $d, $m, #$i"            [p:Datapath, d=D, m:D, i:Range(0, 63)]         "111111010D11iiii dddd0pppi0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX3_S      "vcx3 $p, $d, $n, $m, #$i"         [p:Datapath, d=S, n:S, m:S, i:Range(0, 7)]     "111011001Diinnnn dddd0pppN0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX3A_S     "vcx3a $p, $d, $n, $m, #$i"        [p:Datapath, d=S, n:S, m:S, i:Range(0, 7)]     "111111001Diinnnn dddd0pppN0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX3_D      "vcx3 $p, $d, $n, $m, #$i"         [p:Datapath, d=D, n:D, m:D, i:Range(0, 7)]     "111011011Diinnnn dddd0pppN0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);
    VCX3A_D     "vcx3a $p, $d, $n, $m, #$i"        [p:Datapath, d=D, n:D, m:D, i:Range(0, 7)]     "111111011Diinnnn dddd0pppN0Mimmmm" needs(CDE) needs(FP_REGS) unconditional() latency(FloatAdd);

    // Half precision, in the low half of a register. A result clears the top half. None may have a condition.
    VADD_H      "vadd.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D11nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatAdd);
    VSUB_H      "vsub.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D11nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() latency(FloatAdd);
    VMUL_H      "vmul.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D10nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiply);
    VNMUL_H     "vnmul.f16 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D10nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiply);
    VDIV_H      "vdiv.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D00nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() latency(FloatDivide);
    VMLA_H      "vmla.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D00nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VMLS_H      "vmls.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011100D00nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLS_H     "vnmls.f16 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D01nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VNMLA_H     "vnmla.f16 $d, $n, $m"             [d=S, n:S, m:S]                                "111011100D01nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VFMA_H      "vfma.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D10nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VFMS_H      "vfms.f16 $d, $n, $m"              [d=S, n:S, m:S]                                "111011101D10nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMS_H     "vfnms.f16 $d, $n, $m"             [d=S, n:S, m:S]                                "111011101D01nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VFNMA_H     "vfnma.f16 $d, $n, $m"             [d=S, n:S, m:S]                                "111011101D01nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() is(COMMUTES) latency(FloatMultiplyAdd);
    VABS_H      "vabs.f16 $d, $m"                  [d=S, m:S]                                     "111011101D110000 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatMove);
    VNEG_H      "vneg.f16 $d, $m"                  [d=S, m:S]                                     "111011101D110001 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatMove);
    VSQRT_H     "vsqrt.f16 $d, $m"                 [d=S, m:S]                                     "111011101D110001 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatDivide);
    VRINTR_H    "vrintr.f16 $d, $m"                [d=S, m:S]                                     "111011101D110110 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTZ_H    "vrintz.f16 $d, $m"                [d=S, m:S]                                     "111011101D110110 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTX_H    "vrintx.f16 $d, $m"                [d=S, m:S]                                     "111011101D110111 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTA_H    "vrinta.f16 $d, $m"                [d=S, m:S]                                     "111111101D111000 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTN_H    "vrintn.f16 $d, $m"                [d=S, m:S]                                     "111111101D111001 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTP_H    "vrintp.f16 $d, $m"                [d=S, m:S]                                     "111111101D111010 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VRINTM_H    "vrintm.f16 $d, $m"                [d=S, m:S]                                     "111111101D111011 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VMAXNM_H    "vmaxnm.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111101D00nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() latency(FloatAdd);
    VMINNM_H    "vminnm.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111101D00nnnn dddd1001N1M0mmmm" needs(HALF) unconditional() latency(FloatAdd);
    VSELEQ_H    "vseleq.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D00nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() reads(FLAGS) latency(FloatMove);
    VSELVS_H    "vselvs.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D01nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() reads(FLAGS) latency(FloatMove);
    VSELGE_H    "vselge.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D10nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() reads(FLAGS) latency(FloatMove);
    VSELGT_H    "vselgt.f16 $d, $n, $m"            [d=S, n:S, m:S]                                "111111100D11nnnn dddd1001N0M0mmmm" needs(HALF) unconditional() reads(FLAGS) latency(FloatMove);
    VMOV_IH     "vmov.f16 $d, #$i"                 [d=S, i:Float]                                 "111011101D11iiii dddd10010000iiii" needs(HALF) unconditional() latency(FloatMove);
    VCMP_H      "vcmp.f16 $d, $m"                  [d:S, m:S]                                     "111011101D110100 dddd100101M0mmmm" needs(HALF) unconditional() writes(FP_FLAGS) latency(FloatCompare);
    VCMPZ_H     "vcmp.f16 $d, #0"                  [d:S]                                          "111011101D110101 dddd100101000000" needs(HALF) unconditional() writes(FP_FLAGS) latency(FloatCompare);
    VCVT_F16_S32 "vcvt.f16.s32 $d, $m"              [d=S, m:S]                                     "111011101D111000 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVT_S32_F16 "vcvt.s32.f16 $d, $m"              [d=S, m:S]                                     "111011101D111101 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVT_F16_U32 "vcvt.f16.u32 $d, $m"              [d=S, m:S]                                     "111011101D111000 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVT_U32_F16 "vcvt.u32.f16 $d, $m"              [d=S, m:S]                                     "111011101D111100 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VLDR_H      "vldr.16 $d, [$n(, #$i)]"          [d=S, n:BASE, i:Signed(510, 2)]                "11101101ID01nnnn dddd1001iiiiiiii" needs(HALF) unconditional() is(LOAD);
    VSTR_H      "vstr.16 $d, [$n(, #$i)]"          [d:S, n:BASE, i:Signed(510, 2)]                "11101101ID00nnnn dddd1001iiiiiiii" needs(HALF) unconditional() is(STORE);
    VLDR_POOL_H "vldr.16 $d, $p$i"                 [d=S, p:Pool, i:Signed(510, 2)]                "11101101ID011111 dddd1001iiiiiiii" needs(HALF) unconditional() is(LOAD);
    VMOV_HR     "vmov.f16 $n, $t"                  [n=S, t:R]                                     "111011100000nnnn tttt1001N0010000" needs(HALF) unconditional() latency(FloatTransfer);
    VMOV_RH     "vmov.f16 $t, $n"                  [t=R, n:S]                                     "111011100001nnnn tttt1001N0010000" needs(HALF) unconditional() latency(FloatTransfer);
    VCMPE_H     "vcmpe.f16 $d, $m"                 [d:S, m:S]                                     "111011101D110100 dddd100111M0mmmm" needs(HALF) unconditional() writes(FP_FLAGS) latency(FloatCompare);
    VCMPEZ_H    "vcmpe.f16 $d, #0"                 [d:S]                                          "111011101D110101 dddd100111000000" needs(HALF) unconditional() writes(FP_FLAGS) latency(FloatCompare);
    VCVTR_S32_H "vcvtr.s32.f16 $d, $m"             [d=S, m:S]                                     "111011101D111101 dddd100101M0mmmm" needs(HALF) unconditional() is(EFFECT) latency(FloatConvert);
    VCVTR_U32_H "vcvtr.u32.f16 $d, $m"             [d=S, m:S]                                     "111011101D111100 dddd100101M0mmmm" needs(HALF) unconditional() is(EFFECT) latency(FloatConvert);
    VCVTA_S32_H "vcvta.s32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111100 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTA_U32_H "vcvta.u32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111100 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTN_S32_H "vcvtn.s32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111101 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTN_U32_H "vcvtn.u32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111101 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTP_S32_H "vcvtp.s32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111110 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTP_U32_H "vcvtp.u32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111110 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTM_S32_H "vcvtm.s32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111111 dddd100111M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VCVTM_U32_H "vcvtm.u32.f16 $d, $m"             [d=S, m:S]                                     "111111101D111111 dddd100101M0mmmm" needs(HALF) unconditional() latency(FloatConvert);
    VFIX_S32_H  "vcvt.s32.f16 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111110 dddd100111I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFLOAT_S32_H "vcvt.f16.s32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111010 dddd100111I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFIX_S16_H  "vcvt.s16.f16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111110 dddd100101I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFLOAT_S16_H "vcvt.f16.s16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111010 dddd100101I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFIX_U32_H  "vcvt.u32.f16 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111111 dddd100111I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFLOAT_U32_H "vcvt.f16.u32 $d, $d, #$i"         [d=S, i:Fraction(32)]                          "111011101D111011 dddd100111I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFIX_U16_H  "vcvt.u16.f16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111111 dddd100101I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VFLOAT_U16_H "vcvt.f16.u16 $d, $d, #$i"         [d=S, i:Fraction(16)]                          "111011101D111011 dddd100101I0iiii" needs(HALF) unconditional() latency(FloatConvert);
    VMOVX       "vmovx.f16 $d, $m"                 [d=S, m:S]                                     "111111101D110000 dddd101001M0mmmm" needs(HALF) unconditional() latency(FloatMove);
    /// Writes the top half, and takes a trailing `Tied` for the low one.
    VINS        "vins.f16 $d, $m"                  [d=S, m:S]                                     "111111101D110000 dddd101011M0mmmm" needs(HALF) unconditional() latency(FloatMove);

    // Arithmetic with sp and pc. The `Imm` after a register that is added to pc names the place, for a `WORD_RELATIVE`.
    ADD_SP_R    "add sp, $m"                       [m:R]                                          "010001001mmmm101" moves_sp() latency(Alu);
    ADD_FROM_SP "add $d, sp"                       [d=R]                                          "01000100d1101ddd" reads(STACK);
    ADD_PC      "add $d, pc"                       [d=R, k:Any]                                   "01000100d1111ddd";
    LDR_PC      "ldr $d, [pc, $d]"                 [d=R, k:Any]                                   "" a32_only() is(LOAD);
    /// Ends a Thumb-1 table jump. A byte for each entry of its `Table` follows it.
    BYTE_TABLE  "add pc, $m"                       [m:R, t:Any]                                   "010001001mmmm111" is(BRANCH) unconditional();
    /// The same, with halfwords.
    HALF_TABLE  "add pc, $m"                       [m:R, t:Any]                                   "010001001mmmm111" is(BRANCH) unconditional();
    /// A word of padding, and a branch for each entry of its `Table`, follow it.
    BRANCH_TABLE "add pc, pc, $m, lsl #2"           [m:R, t:Any]                                   "" a32_only() is(BRANCH) unconditional();

    // 16-bit forms. Each has the operands of the wide rows that it names; the first that fits is taken.
    ADD_RI3_N   "add $d, $n, #$i"                  [d=LO, n:LO, i:Range(0, 7)]                    "0001110iiinnnddd" flagging(&[ADD_RI, ADDW]);
    ADD_RI8_N   "add $d, #$i"                      [d=LO, n:Same, i:Range(0, 255)]                "00110dddiiiiiiii" flagging(&[ADD_RI, ADDW]);
    ADD_RR_N    "add $d, $n, $m"                   [d=LO, n:LO, m:LO]                             "0001100mmmnnnddd" flagging(&[ADD_RR]);
    ADD_SP_N    "add sp, #$i"                      [i:Scaled(508, 4)]                             "101100000iiiiiii" of(&[ADD_SP, ADDW_SP]);
    SUB_RI3_N   "sub $d, $n, #$i"                  [d=LO, n:LO, i:Range(0, 7)]                    "0001111iiinnnddd" flagging(&[SUB_RI, SUBW]);
    SUB_RI8_N   "sub $d, #$i"                      [d=LO, n:Same, i:Range(0, 255)]                "00111dddiiiiiiii" flagging(&[SUB_RI, SUBW]);
    SUB_RR_N    "sub $d, $n, $m"                   [d=LO, n:LO, m:LO]                             "0001101mmmnnnddd" flagging(&[SUB_RR]);
    SUB_SP_N    "sub sp, #$i"                      [i:Scaled(508, 4)]                             "101100001iiiiiii" of(&[SUB_SP, SUBW_SP]);
    ADD_HI_N    "add $d, $m"                       [d=R, n:Same, m:R]                             "01000100dmmmmddd" of(&[ADD_RR]) one_high() until(T2.union(MICRO));
    ADD_RSP_N   "add $d, $n, #$i"                  [d=LO, n:SP, i:Scaled(1020, 4)]                "10101dddiiiiiiii" of(&[ADD_RI, ADDW]);
    NEG_N       "rsb $d, $n, #$i"                  [d=LO, n:LO, i:Range(0, 0)]                    "0100001001nnnddd" flagging(&[RSB_RI]);
    AND_RR_N    "and $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000000mmmddd" flagging(&[AND_RR]);
    EOR_RR_N    "eor $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000001mmmddd" flagging(&[EOR_RR]);
    LSL_RR_N    "lsl $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000010mmmddd" flagging(&[LSL_RR]);
    LSR_RR_N    "lsr $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000011mmmddd" flagging(&[LSR_RR]);
    ASR_RR_N    "asr $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000100mmmddd" flagging(&[ASR_RR]);
    ADC_RR_N    "adc $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000101mmmddd" flagging(&[ADC_RR]);
    SBC_RR_N    "sbc $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000110mmmddd" flagging(&[SBC_RR]);
    ROR_RR_N    "ror $d, $m"                       [d=LO, n:Same, m:LO]                           "0100000111mmmddd" flagging(&[ROR_RR]);
    ORR_RR_N    "orr $d, $m"                       [d=LO, n:Same, m:LO]                           "0100001100mmmddd" flagging(&[ORR_RR]);
    BIC_RR_N    "bic $d, $m"                       [d=LO, n:Same, m:LO]                           "0100001110mmmddd" flagging(&[BIC_RR]);
    MUL_N       "mul $d, $n, $m"                   [d=LO, n:LO, m:Same]                           "0100001101nnnddd" flagging(&[MUL]) apart("nd") until(V6);
    LSL_RI_N    "lsl $d, $m, #$i"                  [d=LO, m:LO, i:Range(1, 31)]                   "00000iiiiimmmddd" flagging(&[LSL_RI]);
    LSR_RI_N    "lsr $d, $m, #$i"                  [d=LO, m:LO, i:Range(1, 32)]                   "00001iiiiimmmddd" flagging(&[LSR_RI]);
    ASR_RI_N    "asr $d, $m, #$i"                  [d=LO, m:LO, i:Range(1, 32)]                   "00010iiiiimmmddd" flagging(&[ASR_RI]);
    MOV_I_N     "mov $d, #$i"                      [d=LO, i:Range(0, 255)]                        "00100dddiiiiiiii" flagging(&[MOV_I]);
    MOV_R_N     "mov $d, $m"                       [d=R, m:R]                                     "01000110dmmmmddd" of(&[MOV_R]) one_high() until(V6);
    MOVS_N      "mov $d, $m"                       [d=LO, m:LO]                                   "0000000000mmmddd" flagging(&[MOV_R]) unconditional();
    MVN_R_N     "mvn $d, $m"                       [d=LO, m:LO]                                   "0100001111mmmddd" flagging(&[MVN_R]);
    CMP_RI_N    "cmp $n, #$i"                      [n:LO, i:Range(0, 255)]                        "00101nnniiiiiiii" of(&[CMP_RI]);
    TST_RR_N    "tst $n, $m"                       [n:LO, m:LO]                                   "0100001000mmmnnn" of(&[TST_RR]);
    CMP_RR_N    "cmp $n, $m"                       [n:LO, m:LO]                                   "0100001010mmmnnn" of(&[CMP_RR]);
    CMN_RR_N    "cmn $n, $m"                       [n:LO, m:LO]                                   "0100001011mmmnnn" of(&[CMN_RR]);
    CMP_HI_N    "cmp $n, $m"                       [n:R, m:R]                                     "01000101nmmmmnnn" of(&[CMP_RR]) one_high();
    SXTH_N      "sxth $d, $m"                      [d=LO, m:LO]                                   "1011001000mmmddd" of(&[SXTH]) needs(V6);
    SXTB_N      "sxtb $d, $m"                      [d=LO, m:LO]                                   "1011001001mmmddd" of(&[SXTB]) needs(V6);
    UXTH_N      "uxth $d, $m"                      [d=LO, m:LO]                                   "1011001010mmmddd" of(&[UXTH]) needs(V6);
    UXTB_N      "uxtb $d, $m"                      [d=LO, m:LO]                                   "1011001011mmmddd" of(&[UXTB]) needs(V6);
    REV_N       "rev $d, $m"                       [d=LO, m:LO]                                   "1011101000mmmddd" of(&[REV]) needs(V6);
    REV16_N     "rev16 $d, $m"                     [d=LO, m:LO]                                   "1011101001mmmddd" of(&[REV16]) needs(V6);
    REVSH_N     "revsh $d, $m"                     [d=LO, m:LO]                                   "1011101011mmmddd" of(&[REVSH]) needs(V6);
    STR_RI_N    "str $t, [$n(, #$i)]"              [t:LO, n:LO, i:Scaled(124, 4)]                 "01100iiiiinnnttt" of(&[STR_RI]);
    LDR_RI_N    "ldr $t, [$n(, #$i)]"              [t=LO, n:LO, i:Scaled(124, 4)]                 "01101iiiiinnnttt" of(&[LDR_RI]);
    STRB_RI_N   "strb $t, [$n(, #$i)]"             [t:LO, n:LO, i:Scaled(31, 1)]                  "01110iiiiinnnttt" of(&[STRB_RI]);
    LDRB_RI_N   "ldrb $t, [$n(, #$i)]"             [t=LO, n:LO, i:Scaled(31, 1)]                  "01111iiiiinnnttt" of(&[LDRB_RI]);
    STRH_RI_N   "strh $t, [$n(, #$i)]"             [t:LO, n:LO, i:Scaled(62, 2)]                  "10000iiiiinnnttt" of(&[STRH_RI]);
    LDRH_RI_N   "ldrh $t, [$n(, #$i)]"             [t=LO, n:LO, i:Scaled(62, 2)]                  "10001iiiiinnnttt" of(&[LDRH_RI]);
    STR_SP_N    "str $t, [$n(, #$i)]"              [t:LO, n:SP, i:Scaled(1020, 4)]                "10010tttiiiiiiii" of(&[STR_RI]);
    LDR_SP_N    "ldr $t, [$n(, #$i)]"              [t=LO, n:SP, i:Scaled(1020, 4)]                "10011tttiiiiiiii" of(&[LDR_RI]);
    STR_RR_N    "str $t, [$n, $m]"                 [t:LO, n:LO, m:LO, i:Range(0, 0)]              "0101000mmmnnnttt" of(&[STR_RR]);
    STRH_RR_N   "strh $t, [$n, $m]"                [t:LO, n:LO, m:LO, i:Range(0, 0)]              "0101001mmmnnnttt" of(&[STRH_RR]);
    STRB_RR_N   "strb $t, [$n, $m]"                [t:LO, n:LO, m:LO, i:Range(0, 0)]              "0101010mmmnnnttt" of(&[STRB_RR]);
    LDRSB_RR_N  "ldrsb $t, [$n, $m]"               [t=LO, n:LO, m:LO, i:Range(0, 0)]              "0101011mmmnnnttt" of(&[LDRSB_RR]);
    LDR_RR_N    "ldr $t, [$n, $m]"                 [t=LO, n:LO, m:LO, i:Range(0, 0)]              "0101100mmmnnnttt" of(&[LDR_RR]);
    LDRH_RR_N   "ldrh $t, [$n, $m]"                [t=LO, n:LO, m:LO, i:Range(0, 0)]              "0101101mmmnnnttt" of(&[LDRH_RR]);
    LDRB_RR_N   "ldrb $t, [$n, $m]"                [t=LO, n:LO, m:LO, i:Range(0, 0)]              "0101110mmmnnnttt" of(&[LDRB_RR]);
    LDRSH_RR_N  "ldrsh $t, [$n, $m]"               [t=LO, n:LO, m:LO, i:Range(0, 0)]              "0101111mmmnnnttt" of(&[LDRSH_RR]);
    LDR_POOL_N  "ldr $t, $p$i"                     [t=LO, p:Pool, i:Scaled(1020, 4)]              "01001tttiiiiiiii" of(&[LDR_POOL]);
    STM_WB_N    "stm $n!, $l"                      [n=LO, l:List(LOW, 1)]                         "11000nnnllllllll" of(&[STM_WB]);
    LDM_WB_N    "ldm $n!, $l"                      [n=LO, l=List(LOW, 1)]                         "11001nnnllllllll" of(&[LDM_WB]);
    LDM_N       "ldm $n, $l"                       [n:LO, l=ListWithBase]                         "11001nnnllllllll" of(&[LDM]);
    PUSH_N      "push $l"                          [l:List(LOW.union(LINK), 1)]                   "1011010Lllllllll" of(&[PUSH]);
    POP_N       "pop $l"                           [l=List(LOW, 1)]                               "10111100llllllll" of(&[POP]);
    POP_RET_N   "pop $l"                           [l=List(LOW.union(units(PC)), 1)]              "10111101llllllll" of(&[POP_RET]);
    ADR_N       "adr $d, $p$i"                     [d=LO, p:Pool, i:Scaled(1020, 4)]              "10100dddiiiiiiii" of(&[ADR]);
    B_N         "b $t"                             [t:Target(12)]                                 "11100ttttttttttt" of(&[B]);

    // Pseudos. Those that give a constant leave the flags alone.
    /// Any 32-bit `Imm`.
    CONST       ""                                 [d=R, i:Any]                                   "" about(4);
    /// The address of a `Symbol`.
    ADDRESS     ""                                 [d=R, a:Any]                                   "" about(4);
    /// The same, as a distance from pc.
    PC_ADDRESS  ""                                 [d=R, a:Any]                                   "" about(8);
    /// The offset of a `Symbol` from the static base, which r9 holds.
    SB_OFFSET   ""                                 [d=R, a:Any]                                   "" about(4);
    /// The offset of a thread-local `Symbol` from the thread pointer.
    TLS_OFFSET  ""                                 [d=R, a:Any]                                   "" about(4);
    /// The address of a `Symbol`, from the global offset table.
    GOT_ADDRESS ""                                 [d=R, a:Any]                                   "" about(8);
    /// As `TLS_OFFSET`, from the global offset table.
    GOT_TLS_OFFSET ""                              [d=R, a:Any]                                   "" about(8);
    /// The argument of `__tls_get_addr` for a thread-local `Symbol`.
    TLS_DESCRIPTOR ""                              [d=R, a:Any]                                   "" about(8);
    /// Loads the `WORD_RELATIVE` with these operands.
    RELATIVE    ""                                 [d=R, a:Any, k:Any]                            "" about(4);
    /// The `f32` with the bits of an `Imm`.
    CONST_S     ""                                 [d=S, i:Any]                                   "" about(4) latency(FloatLoad);
    /// The `f64` with the bits of two `Imm`s, the low word first.
    CONST_D     ""                                 [d=D, l:Any, h:Any]                            "" about(4) latency(FloatLoad);
    /// Jumps to the entry of a `Table` that an index, known to be in range, picks.
    /// The table has at most [`MAX_SWITCH_ENTRIES`] entries.
    SWITCH      ""                                 [m:R, t:Any]                                   "" about(4) is(BRANCH) unconditional();
    /// Allocates any number of bytes on the stack, aligned to an `Imm`. `GET_SP` and `SET_SP` free them.
    ALLOCA      ""                                 [d=R, n:R, a:Any]                              "" about(12) moves_sp() unconditional();
    /// A call that catches what the `Pad` `p` does, and then goes to the `Block` `b`.
    INVOKE      ""                                 [t:Any, p:Any, b:Any]                          "" about(4) is(CALL) is(UNWINDS) unconditional();
    /// The same through a register.
    INVOKE_R    ""                                 [m:R, p:Any, b:Any]                            "" about(2) is(CALL) is(UNWINDS) unconditional();
    /// In the final layout, the rest of an `INVOKE` whose call comes just before.
    LANDING     ""                                 [p:Any, b:Any]                                 "" is(Props::META) is(UNWINDS) unconditional();
    /// The frame pointer. The frame must have `wants_frame_pointer`.
    FRAME_ADDRESS  ""                                 [d=R]                                          "" about(2) unconditional();
    /// The function's return address. The frame must have `takes_return_address`.
    RETURN_ADDRESS  ""                                 [d=R]                                          "" about(2) unconditional();
    /// Copies an `Imm` number of aligned words and advances both addresses past them. Trailing operands: two or more
    /// `EarlyDef` scratch registers, then a `Tied` for the destination and one for the source.
    COPY_WORDS  ""                                 [t=R, f=R, n:Any]                              "" about(8) is(LOAD) is(STORE) unconditional() latency(LoadMultiple);
    /// A literal, `Imm` or `Symbol`. A block that holds literals holds nothing else, and is aligned to 4 bytes.
    WORD        ""                                 [v:Any]                                        "" about(4) is(EFFECT) unconditional();
    /// The literal of an `SB_OFFSET`.
    WORD_SB     ""                                 [v:Any]                                        "" about(4) is(EFFECT) unconditional();
    /// The literal of a `TLS_OFFSET`.
    WORD_TLS    ""                                 [v:Any]                                        "" about(4) is(EFFECT) unconditional();
    /// The distance to what a `Symbol` stands for, from the place that an `Imm` names. Its low bits are a `Reference`.
    WORD_RELATIVE ""                               [v:Any, k:Any]                                 "" about(4) is(EFFECT) unconditional();
}
