# `make run` builds firmware for a Cortex-M4 and runs it under QEMU. Clang writes IR, and Tinsmith does the rest.
CLANG ?= clang
TINSMITH ?= tinsmith
LINKER ?= ld.lld
CFLAGS = --target=thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft -ffreestanding -Os -g

firmware.elf: start.o main.o firmware.ld
	$(LINKER) -T firmware.ld --gc-sections start.o main.o -o $@

%.bc: %.c
	$(CLANG) $(CFLAGS) -emit-llvm -c $< -o $@

%.o: %.bc
	$(TINSMITH) llc -filetype=obj -function-sections -data-sections $< -o $@

run: firmware.elf
	qemu-system-arm -M mps2-an386 -nographic -nic none -semihosting-config enable=on,target=native -kernel $<

clean:
	rm -f *.bc *.o firmware.elf

# Without make's own rule from C to objects.
.SUFFIXES:
.PHONY: run clean
