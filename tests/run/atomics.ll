; Exclusive loops of every width that M-profile cores have.
; cores: m3 m4f m4-softfp m33 a9

@word = global i32 5
@half = global i16 -2
@byte = global i8 250

define i32 @main() {
  %a = atomicrmw add ptr @word, i32 10 seq_cst
  %b = atomicrmw max ptr @half, i16 3 acquire
  %c = atomicrmw umax ptr @byte, i8 7 monotonic
  %hit = cmpxchg ptr @word, i32 15, i32 100 acq_rel acquire
  %miss = cmpxchg ptr @byte, i8 1, i8 2 seq_cst seq_cst
  fence seq_cst
  %word = load atomic i32, ptr @word acquire, align 4
  %half = load atomic i16, ptr @half seq_cst, align 2
  %has_hit = extractvalue { i32, i1 } %hit, 1
  %has_missed = extractvalue { i8, i1 } %miss, 1
  %found = extractvalue { i8, i1 } %miss, 0
  %t1 = icmp eq i32 %a, 5
  %t2 = icmp eq i16 %b, -2
  %t3 = icmp eq i8 %c, %found
  %t4 = icmp eq i32 %word, 100
  %t5 = icmp eq i16 %half, 3
  %t6 = icmp ugt i1 %has_hit, %has_missed
  %u1 = and i1 %t1, %t2
  %u2 = and i1 %t3, %t4
  %u3 = and i1 %t5, %t6
  %u4 = and i1 %u1, %u2
  %ok = and i1 %u3, %u4
  %r = select i1 %ok, i32 0, i32 1
  ret i32 %r
}
