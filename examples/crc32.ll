; The CRC-32 of a buffer, a bit at a time, for a Cortex-M4.
target triple = "thumbv7em-none-eabihf"

define i32 @crc32(ptr %data, i32 %length) nounwind {
entry:
  %end = getelementptr inbounds i8, ptr %data, i32 %length
  br label %bytes

bytes:
  %cursor = phi ptr [ %data, %entry ], [ %next, %bits ]
  %crc = phi i32 [ -1, %entry ], [ %stepped, %bits ]
  %finished = icmp eq ptr %cursor, %end
  br i1 %finished, label %done, label %byte

byte:
  %value = load i8, ptr %cursor
  %next = getelementptr inbounds i8, ptr %cursor, i32 1
  %wide = zext i8 %value to i32
  %mixed = xor i32 %crc, %wide
  br label %bits

bits:
  %state = phi i32 [ %mixed, %byte ], [ %stepped, %bits ]
  %left = phi i32 [ 8, %byte ], [ %fewer, %bits ]
  %low = and i32 %state, 1
  %mask = sub i32 0, %low
  %feedback = and i32 %mask, u0xEDB88320
  %shifted = lshr i32 %state, 1
  %stepped = xor i32 %shifted, %feedback
  %fewer = sub i32 %left, 1
  %last = icmp eq i32 %fewer, 0
  br i1 %last, label %bytes, label %bits

done:
  %result = xor i32 %crc, -1
  ret i32 %result
}
